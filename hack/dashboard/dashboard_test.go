package main

import (
	"encoding/json"
	"image"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestTheShippedDashboardIsCurrent(t *testing.T) {
	want, err := render()
	if got, _ := os.ReadFile("../../config/grafana/the-loop.json"); err != nil || string(got) != string(want) {
		t.Errorf("config/grafana/the-loop.json is stale; run `make generate` (%v)", err)
	}
}

// These are the mistakes that the SDK lets through and that Grafana shows only as a broken panel.
func TestEveryPanelIsWellFormed(t *testing.T) {
	var board struct {
		Panels []struct {
			ID                       int
			Type, Title, Description string
			GridPos                  struct{ X, Y, W, H int }
			Datasource               struct{ UID string }
			FieldConfig              struct{ Defaults struct{ Unit string } }
			Targets                  []struct{ RefID, Expr, LegendFormat string }
		}
		Templating struct{ List []struct{ Name, Type string } }
	}
	data, err := render()
	if err == nil {
		err = json.Unmarshal(data, &board)
	}
	if err != nil {
		t.Fatal(err)
	}
	if first := board.Templating.List[0]; first.Name != "datasource" || first.Type != "datasource" || board.Panels[0].Title != "Is anything stuck?" {
		t.Errorf("the dashboard begins with the variable %v and the row %q", first, board.Panels[0].Title)
	}
	places := map[int]image.Rectangle{}
	for _, p := range board.Panels {
		place := image.Rect(p.GridPos.X, p.GridPos.Y, p.GridPos.X+p.GridPos.W, p.GridPos.Y+p.GridPos.H)
		for id, taken := range places {
			if id == p.ID || place.Overlaps(taken) {
				t.Errorf("%s shares its id or its place with panel %d", p.Title, id)
			}
		}
		if places[p.ID] = place; p.ID == 0 || place.Empty() || place.Max.X > 24 {
			t.Errorf("%s has the id %d and the place %v", p.Title, p.ID, place)
		}
		if p.Type == "row" {
			continue
		}
		if p.Description == "" || p.Datasource.UID != "${datasource}" || len(p.Targets) == 0 {
			t.Errorf("%s lacks a description, the datasource variable or a query", p.Title)
		}
		unit, refs := p.FieldConfig.Defaults.Unit, map[string]bool{"": true}
		for _, q := range p.Targets {
			if refs[q.RefID] || q.LegendFormat == "" || !strings.Contains(q.Expr, `instance=~"$instance"`) {
				t.Errorf("%s: the query %+v lacks its own refId, a legend or the instance filter", p.Title, q)
			}
			refs[q.RefID] = true
			if !slices.Contains(unitsFor(q.Expr), unit) {
				t.Errorf("%s shows %s in the unit %q", p.Title, q.Expr, unit)
			}
		}
	}
}

func unitsFor(expr string) []string {
	switch {
	case strings.Contains(expr, "_seconds"):
		return []string{"s"}
	case strings.Contains(expr, "_bytes"):
		return []string{"bytes"}
	case strings.Contains(expr, "rate("):
		return []string{"cps", "reqps"}
	default:
		return []string{"short"}
	}
}
