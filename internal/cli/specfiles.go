package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/manifest"
	"the-loop/internal/store"
)

// maxInput is the largest file of several specs or records. It has room for a list of 10,000 sessions.
const maxInput = 32 << 20

func (a *app) readManifests(ctx context.Context, cfg *config.Config, paths []string, recursive bool) ([]manifest.Manifest, error) {
	files, err := listFiles(paths, recursive, ".yaml", ".yml")
	if err != nil {
		return nil, err
	}
	perFile := make([][]manifest.Manifest, len(files))
	err = a.forEach(ctx, "checking", len(files), func(i int) error {
		data, err := a.readInput(ctx, files[i], maxInput)
		if err != nil {
			return err
		}
		// As in a folder, the extension's letter case does not count.
		base, ext := filepath.Base(files[i]), filepath.Ext(files[i])
		name, isSpecFile := store.SpecName(strings.TrimSuffix(base, ext) + strings.ToLower(ext))
		if !isSpecFile {
			name = ""
		}
		perFile[i], err = manifest.DecodeAll(cfg, inputName(files[i]), data, name)
		return err
	})
	if err != nil {
		return nil, err
	}
	manifests := slices.Concat(perFile...)
	return manifests, checkDistinct(manifests)
}

func inputName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

func checkDistinct(manifests []manifest.Manifest) error {
	var errs []error
	first := make(map[v1.Name]*manifest.Manifest, len(manifests))
	for i, m := range manifests {
		if other := first[m.Metadata.Name]; other != nil {
			errs = append(errs, m.RefuseName("%s is also the name at %s:%d; rename one of them", m.Metadata.Name, other.File, other.Line))
		}
		first[m.Metadata.Name] = &manifests[i]
	}
	return firstErrors(errs)
}

// listFiles replaces each folder among paths with its files that have one of the extensions.
func listFiles(paths []string, recursive bool, extensions ...string) (files []string, err error) {
	for _, path := range paths {
		found := []string{filepath.Clean(path)}
		if info, statErr := os.Stat(path); path != "-" && statErr == nil && info.IsDir() {
			if found, err = filesIn(path, recursive, extensions); err != nil {
				return nil, err
			}
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s holds no %s file", path, strings.Join(extensions, " or "))
		}
		files = append(files, found...)
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// filesIn leaves out hidden files and folders, and editors' swap and backup files.
func filesIn(dir string, recursive bool, extensions []string) (files []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case strings.ContainsAny(entry.Name()[:1], ".#~"):
		case entry.IsDir() && recursive:
			inner, err := filesIn(path, recursive, extensions)
			if err != nil {
				return nil, err
			}
			files = append(files, inner...)
		case !entry.IsDir() && slices.Contains(extensions, strings.ToLower(filepath.Ext(path))):
			files = append(files, path)
		}
	}
	return files, err
}
