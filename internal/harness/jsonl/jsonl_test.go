package jsonl_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"the-loop/internal/harness/jsonl"
)

func TestEveryWholeLineIsReadOnceHoweverTheFileGrows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	line := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.StringMatching(`[a-z]{0,3}`).Draw(t, "text"), rapid.SampledFrom([]int{1, 4095, 70_000}).Draw(t, "times"))
	})
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(line, 1, 6).Draw(t, "lines")
		content := strings.Join(want, "\n") + "\nunfinished"
		var got []string
		collect := func(line []byte) bool { got = append(got, string(line)); return true }
		var offset int64
		for _, size := range []int{rapid.IntRange(0, len(content)).Draw(t, "cut"), len(content)} {
			err := os.WriteFile(path, []byte(content[:size]), 0o600)
			if err == nil {
				offset, err = jsonl.Forward(path, offset, collect)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("forward: %d lines differ from the %d written", len(got), len(want))
		}
		got = nil
		err := jsonl.Backward(path, collect)
		if slices.Reverse(got); err != nil || !slices.Equal(got, want) {
			t.Fatalf("backward: %d lines differ from the %d written: %v", len(got), len(want), err)
		}
	})
}

func TestAMissingFileIsEmpty(t *testing.T) {
	visit := func([]byte) bool { t.Error("saw a line"); return true }
	path := filepath.Join(t.TempDir(), "none")
	if _, err := jsonl.Forward(path, 0, visit); err != nil {
		t.Error(err)
	}
	if err := jsonl.Backward(path, visit); err != nil {
		t.Error(err)
	}
}
