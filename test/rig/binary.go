package rig

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// build puts the binary in the checkout's bin/, where every package's tests share it and Go relinks it only when stale.
var build = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	root := filepath.Dir(strings.TrimSpace(string(module)))
	binary := filepath.Join(root, "bin", "test", "the-loop")
	if err := os.MkdirAll(filepath.Dir(binary), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(binary + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./cmd/the-loop")
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return binary, nil
})

// Binary returns the path of the-loop, built from this checkout.
func Binary(t testing.TB) string {
	t.Helper()
	binary, err := build()
	if err != nil {
		t.Fatalf("build the-loop: %v", err)
	}
	return binary
}

// Address returns a free loopback address that stays this test's while nothing listens on it: the port
// is below the kernel's ephemeral range, and is locked against other tests.
func Address(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("the-loop-test-ports-%d", os.Getuid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for range 1000 {
		address := fmt.Sprintf("127.0.0.1:%d", 20000+os.Getuid()%4*2000+rand.N(2000))
		lock := flock.New(filepath.Join(dir, address))
		if held, _ := lock.TryLock(); !held {
			continue
		}
		t.Cleanup(func() { _ = lock.Close() })
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			return address
		}
	}
	t.Fatal("no free port")
	return ""
}
