package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"the-loop/api/schema"
)

// Load reads a config.yaml. A missing file gives the defaults. Warnings are for keys that are ignored.
func Load(path string) (cfg *Config, warnings []string, err error) {
	live, warnings, err := NewLive(path)
	if err != nil {
		return nil, nil, err
	}
	return live.Get(), warnings, nil
}

// Parse is Load for a file that has been read.
func Parse(file string, data []byte) (cfg *Config, warnings []string, err error) {
	doc, err := schema.ParseOne(file, data)
	if err != nil {
		return nil, nil, err
	}
	if cfg = Default(); doc == nil {
		return cfg, nil, nil
	}
	if err := schema.Decode(doc, schema.Config, cfg); err != nil {
		return nil, nil, err
	}
	if cfg.check(doc); doc.Err() != nil {
		return nil, nil, doc.Err()
	}
	return cfg, doc.Warnings, nil
}

// read reads enough of a file to tell that it is too large, and will not wait on a pipe.
func read(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if _, linkErr := os.Lstat(path); linkErr == nil && errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is a link to a file that is missing", path)
	}
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, schema.MaxSize+1))
}
