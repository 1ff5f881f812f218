package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"sigs.k8s.io/yaml"
)

// Load reads a config.yaml. A missing file gives the defaults. Warnings are for keys that are ignored.
func Load(path string) (cfg *Config, warnings []string, err error) {
	data, err := read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	return Parse(path, data)
}

func read(path string) ([]byte, error) { return os.ReadFile(path) }

// Parse is Load for a file that has been read.
func Parse(file string, data []byte) (cfg *Config, warnings []string, err error) {
	cfg = Default()
	if err := yaml.UnmarshalStrict(data, cfg); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", file, err)
	}
	return cfg, nil, nil
}
