package v1

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var workItems = rapid.Custom(func(t *rapid.T) WorkItem {
	repo := rapid.StringMatching(`[A-Za-z0-9][A-Za-z0-9_-]{0,38}/[A-Za-z0-9._-]{0,99}[A-Za-z0-9_-]`).Draw(t, "repository")
	return WorkItem{Repository: Repository(repo), Number: rapid.IntRange(1, 1<<31-1).Draw(t, "number")}
})

func TestEveryWorkItemReadsBackFromEachOfItsFormsAndHasValidNames(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		item := workItems.Draw(t, "item")
		for _, text := range []string{
			item.String(), item.Short(), fmt.Sprintf("https://github.com/%s/issues/%d#issuecomment-1", item.Repository, item.Number),
			fmt.Sprintf("https://git.example.com/%s/pull/%d/files?w=1", item.Repository, item.Number),
		} {
			if got, err := ParseWorkItem(text); err != nil || got != item {
				t.Fatalf("%s: %v, %v", text, got, err)
			}
		}
		shouted := WorkItem{Repository: Repository(strings.ToUpper(string(item.Repository))), Number: item.Number}
		if item.Name().Validate() != nil || item.HashedName().Validate() != nil || shouted.HashedName() != item.HashedName() {
			t.Fatalf("%s, %s and %s", item.Name(), item.HashedName(), shouted.HashedName())
		}
	})
}

func TestWorkItemsThatShareANameDoNotShareAHashedOne(t *testing.T) {
	a, b := WorkItem{Repository: "a-b/c", Number: 7}, WorkItem{Repository: "a/b.c", Number: 7}
	if a.Name() != "github-a-b-c-7" || b.Name() != a.Name() || a.HashedName() == b.HashedName() {
		t.Errorf("%s and %s; hashed, %s and %s", a.Name(), b.Name(), a.HashedName(), b.HashedName())
	}
}

func TestWhatIsNoWorkItemIsRefused(t *testing.T) {
	for _, text := range []string{
		"", "15", "octo/repo", "octo/repo#0", "octo/repo#-1", "octo/repo#1x", "octo/repo#99999999999", "../repo#1", "octo/..#1", "-o/repo#1",
		"octo/a/b#1", "octo/a b#1", "gitlab:octo/repo#1", "https://github.com/octo/repo#1", "https://github.com/octo/repo/commit/1",
	} {
		if item, err := ParseWorkItem(text); err == nil {
			t.Errorf("%q was read as %s", text, item)
		}
	}
}

func TestOnlyLettersDigitsAndDashesMakeAName(t *testing.T) {
	valid := regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,199}$`)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-cA0./_-]{0,4}`), rapid.StringMatching(`a{199,202}`)).Draw(t, "name")
		if err := Name(text).Validate(); (err == nil) != valid.MatchString(text) {
			t.Fatalf("%q: %v", text, err)
		}
	})
}

func TestEveryDurationReadsBackFromItsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]time.Duration{1, time.Second, time.Minute, time.Hour}).Draw(t, "unit")
		want := Duration(int64(unit) * rapid.Int64Range(0, 100_000).Draw(t, "count"))
		var got Duration
		if err := got.UnmarshalText([]byte(want.String())); err != nil || got != want {
			t.Fatalf("%s was read as %s, %v", want, got, err)
		}
	})
	for _, text := range []string{"", "30", "-1s", "-1d", "d", "99999d"} {
		if new(Duration).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestUsageAddsUpByModelAndABudgetLeavesOutCacheReads(t *testing.T) {
	first := Usage{{Model: "a", Input: 1, CacheRead: 1000}}
	sum := first.Add(ModelUsage{Model: "a", Output: 10}, ModelUsage{Model: "b", CacheWrite: 100})
	if len(sum) != 2 || sum.Total() != 111 || first.Total() != 1 {
		t.Errorf("%+v from %+v", sum, first)
	}
}
