package prometheus_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"the-loop/config"
	"the-loop/test/testtool"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestPromtoolAcceptsTheConfigAndPassesTheAlertsTests(t *testing.T) {
	for _, args := range [][]string{{"check", "config", "prometheus.yml"}, {"test", "rules", "alerts_test.yml"}} {
		if out, err := exec.Command(testtool.Need(t, "promtool"), args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, out)
		}
	}
	if listen := config.Default().Metrics.Listen; !strings.Contains(string(read(t, "prometheus.yml")), listen) {
		t.Errorf("prometheus.yml does not scrape %s", listen)
	}
}

func TestEveryAlertHasARemedyAFiringCaseAndAQuietCase(t *testing.T) {
	var rules struct {
		Groups []struct {
			Rules []struct {
				Alert       string
				Annotations map[string]string
			}
		}
	}
	var suite struct {
		Tests []struct {
			Cases []struct {
				Alertname string
				Expected  []struct{} `json:"exp_alerts"`
			} `json:"alert_rule_test"`
		}
	}
	if err := yaml.Unmarshal(read(t, "alerts.yml"), &rules); err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal(read(t, "alerts_test.yml"), &suite); err != nil {
		t.Fatal(err)
	}
	fires, quiet := map[string]bool{}, map[string]bool{}
	for _, test := range suite.Tests {
		for _, c := range test.Cases {
			if len(c.Expected) > 0 {
				fires[c.Alertname] = true
			} else {
				quiet[c.Alertname] = true
			}
		}
	}
	for _, rule := range rules.Groups[0].Rules {
		if !fires[rule.Alert] || !quiet[rule.Alert] {
			t.Errorf("%s lacks a firing or a quiet case", rule.Alert)
		}
		page, anchor, _ := strings.Cut(rule.Annotations["runbook_url"], "#")
		if anchor != strings.ToLower(rule.Alert) || !strings.Contains(string(read(t, "../../"+page)), "\n### "+rule.Alert+"\n") {
			t.Errorf("%s links to no remedy", rule.Alert)
		}
	}
}
