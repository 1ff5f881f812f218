// Command dist builds the release: one static archive for each platform, and their checksums.
// Run it from the root of the repository. The same commit and version give the same bytes.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

const host = runtime.GOOS + "/" + runtime.GOARCH

func main() {
	version := flag.String("version", "dev", "the version to build in")
	out := flag.String("out", "dist", "the folder to write to")
	platforms := flag.String("platforms", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64", "what to build for")
	flag.Parse()
	log.SetFlags(0)
	if err := release(*version, *out, strings.Split(*platforms, ",")); err != nil {
		log.Fatal("dist: ", err)
	}
}

func release(version, out string, platforms []string) error {
	if !regexp.MustCompile(`^[\w.+-]+$`).MatchString(version) {
		return fmt.Errorf("the version %q cannot be part of a file's name; use one such as v1.2.3", version)
	}
	work, err := os.MkdirTemp("", "the-loop-dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	// Only the host's binary can be asked for its completions.
	program := filepath.Join(work, "the-loop")
	if err := build(version, host, program); err != nil {
		return err
	}
	shared, err := sharedFiles(program)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, platform := range platforms {
		if err := build(version, platform, program); err != nil {
			return err
		}
		binary, err := os.ReadFile(program)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("the-loop_%s_%s", version, strings.ReplaceAll(platform, "/", "_"))
		archive, err := pack(name, append([]file{{"the-loop", 0o755, binary}}, shared...))
		if err != nil {
			return err
		}
		path := filepath.Join(out, name+".tar.gz")
		if err := os.WriteFile(path, archive, 0o644); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), filepath.Base(path))
		fmt.Println(path)
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o644)
}

func build(version, platform, program string) error {
	goos, goarch, _ := strings.Cut(platform, "/")
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w -X main.version="+version, "-o", program, "./cmd/the-loop")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=", "GOOS="+goos, "GOARCH="+goarch)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build for %s: %w\n%s", platform, err, out)
	}
	return nil
}
