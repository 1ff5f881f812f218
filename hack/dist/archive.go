package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"time"
)

// shipped are the files that go beside the binary, at the paths by which the docs name them.
var shipped = []string{
	"README.md", "LICENSE*", "docs/*.*", "config/samples/*.yaml", "config/samples/*/*.yaml", "config/systemd/*.service",
	"config/prometheus/*.yml", "config/grafana/*.json", "config/grafana/provisioning/*/*",
}

type file struct {
	name string
	mode int64
	data []byte
}

// sharedFiles returns what every archive holds.
func sharedFiles(program string) (files []file, err error) {
	for _, shell := range []struct{ name, file string }{{"bash", "the-loop.bash"}, {"zsh", "_the-loop"}, {"fish", "the-loop.fish"}} {
		script, err := exec.Command(program, "completion", shell.name).Output()
		if err != nil {
			return nil, fmt.Errorf("the-loop completion %s: %w", shell.name, err)
		}
		files = append(files, file{"completions/" + shell.file, 0o644, script})
	}
	for _, pattern := range shipped {
		names, _ := filepath.Glob(pattern) // The only error is a malformed pattern.
		for _, name := range names {
			data, err := os.ReadFile(name)
			if err != nil {
				return nil, err
			}
			files = append(files, file{name, 0o644, data})
		}
	}
	return files, nil
}

// pack puts files in one folder of a .tar.gz, with no trace of who built it or when.
func pack(folder string, files []file) ([]byte, error) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	tarred := tar.NewWriter(zipped)
	for _, f := range files {
		header := &tar.Header{Name: path.Join(folder, f.name), Mode: f.mode, Size: int64(len(f.data)), ModTime: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
		if err := tarred.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := tarred.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(tarred.Close(), zipped.Close())
	return archive.Bytes(), err
}
