package manifest_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/manifest"
)

func TestEachDocumentKeepsItsOwnText(t *testing.T) {
	t.Parallel()
	first := "# first\n---\n" + base + "  prompt: |\n    ---\nmetadata: {name: a}\n"
	second := "# second\n" + header + "spec: {workItem: octo/repo#15}\n"
	got, err := manifest.DecodeAll(config.Default(), "all.yaml", []byte(first+"---\n"+second+"---\n"), "all")
	if err != nil || len(got) != 2 {
		t.Fatal(got, err)
	}
	want := []string{"a", first, "github-octo-repo-15", second}
	if diff := cmp.Diff(want, []string{string(got[0].Metadata.Name), string(got[0].Data), string(got[1].Metadata.Name), string(got[1].Data)}); diff != "" {
		t.Fatal(diff)
	}
}

func TestAListIsStoredWithoutItsStatuses(t *testing.T) {
	t.Parallel()
	const item = "- {apiVersion: the-loop/v1, kind: Session, metadata: {name: a, generation: 4}, spec: {workdir: /w}, status: {phase: Idle}}\n"
	const count = manifest.MaxSize/len(item) + 1
	got, err := manifest.DecodeAll(config.Default(), "-", []byte("items:\n"+strings.Repeat(item, count)), "")
	want, _ := manifest.Encode(v1.NewSession("a", v1.SessionSpec{Workdir: "/w"}))
	if err != nil || len(got) != count || string(got[0].Data) != string(want) {
		t.Fatal(len(got), err)
	}
}

func TestEveryDocumentsProblemIsReportedAtItsLineInTheFile(t *testing.T) {
	t.Parallel()
	text := strings.Join([]string{base, base + "  harness: cursor\nmetadata: {name: b}\n", base + "  harness: claud\nmetadata: {name: c}\n", base + "\tx: y\n"}, "---\n")
	_, err := manifest.DecodeAll(config.Default(), "all.yaml", []byte(text), "all")
	for _, want := range []string{
		"all.yaml:1: metadata.name: is missing",
		"all.yaml:10: spec.harness: cursor cannot host a session, because",
		`all.yaml:17: spec.harness: there is no harness "claud"; did you mean claude?`,
		"all.yaml:24: this line is indented with a tab",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestAListCannotMultiplyAnItemByAliases(t *testing.T) {
	t.Parallel()
	item := "&a {apiVersion: the-loop/v1, kind: Session, spec: {workItem: a/b#1, prompt: " + strings.Repeat("x", 500_000) + "}}"
	_, err := manifest.DecodeAll(config.Default(), "-", []byte("items: ["+item+strings.Repeat(", *a", 100_000)+"]"), "")
	if err == nil || !strings.Contains(err.Error(), "once its aliases are written out") || strings.Contains(err.Error(), "\n") {
		t.Fatalf("%.500v", err)
	}
}
