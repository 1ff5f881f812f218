package main

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"the-loop/test/testtool"
)

const root = "../.."

func run(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, env
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, out)
	}
	return string(out)
}

// firstUse does what a newcomer does, in an empty home outside the checkout.
func firstUse(t *testing.T, program string) {
	t.Helper()
	testtool.Need(t, "tmux")
	user := t.TempDir()
	env := []string{"HOME=" + user, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}
	run(t, user, env, program, "init", "--repo", "octo/repo", "--user", "octocat")
	if settings, err := os.ReadFile(filepath.Join(user, ".the-loop/config.yaml")); err != nil || !strings.Contains(string(settings), "octocat") {
		t.Errorf("init wrote %q, %v", settings, err)
	}
	if out := run(t, user, env, program, "demo"); !strings.Contains(out, "sessions attach") {
		t.Errorf("the demo does not say how to attach:\n%s", out)
	}
}

func TestTheUnpackedArchiveRunsInitAndDemo(t *testing.T) {
	t.Parallel()
	out, name := t.TempDir(), "the-loop_v1.2.3_"+runtime.GOOS+"_"+runtime.GOARCH
	run(t, root, nil, "go", "run", "./hack/dist", "-version", "v1.2.3", "-out", out, "-platforms", host)
	archive, _ := os.ReadFile(filepath.Join(out, name+".tar.gz"))
	if sums, _ := os.ReadFile(filepath.Join(out, "SHA256SUMS")); string(sums) != fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(archive), name) {
		t.Errorf("SHA256SUMS holds %q", sums)
	}
	run(t, out, nil, "tar", "-xzf", name+".tar.gz")
	for _, file := range []string{
		"completions/the-loop.bash", "completions/_the-loop", "completions/the-loop.fish", "docs/operations.md",
		"config/grafana/the-loop.json", "config/prometheus/alerts.yml", "config/systemd/the-loop.service",
	} {
		if info, err := os.Stat(filepath.Join(out, name, file)); err != nil || info.Size() == 0 {
			t.Errorf("the archive lacks %s", file)
		}
	}
	program := filepath.Join(out, name, "the-loop")
	if version := run(t, out, nil, program, "version"); !strings.Contains(version, "v1.2.3") {
		t.Errorf("the version is %q", version)
	}
	if runtime.GOOS == "linux" {
		binary, err := elf.Open(program)
		if err != nil {
			t.Fatal(err)
		}
		defer binary.Close()
		if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
			t.Error("the binary is not static")
		}
	}
	firstUse(t, program)
}

// This installs what is committed, so it catches a file that the build needs and git does not have.
func TestGoInstallFromAFreshCloneRunsInitAndDemo(t *testing.T) {
	t.Parallel()
	git, work := testtool.Need(t, "git"), t.TempDir()
	source, err := filepath.Abs(root)
	if err == nil {
		_, err = os.Stat(filepath.Join(source, ".git"))
	}
	if err != nil {
		t.Skipf("this is not a git checkout: %v", err)
	}
	run(t, work, nil, git, "clone", "--quiet", "file://"+source, "clone")
	run(t, filepath.Join(work, "clone"), append(os.Environ(), "GOBIN="+work), "go", "install", "-buildvcs=true", "./cmd/the-loop")
	program := filepath.Join(work, "the-loop")
	if version := run(t, work, nil, program, "version"); !strings.Contains(version, " v") {
		t.Errorf("the version is %q", version)
	}
	firstUse(t, program)
}

func TestAVersionThatCannotNameAFileIsRefused(t *testing.T) {
	if err := release("feature/x y", t.TempDir(), nil); err == nil || !strings.Contains(err.Error(), "v1.2.3") {
		t.Errorf("got %v", err)
	}
}
