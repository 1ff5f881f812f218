package store

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Disk is every write that the store makes, so that a test can fail or cut any of them.
type Disk interface {
	// Append adds to a file, which it creates if need be. With sync, the bytes are durable on return.
	Append(path string, data []byte, sync bool) error
	// Replace swaps in a whole file, durably. A reader sees the old one or the new one.
	Replace(path string, data []byte) error
	Truncate(path string, size int64) error
	Remove(path string) error
	SyncDir(path string) error
}

// OSDisk is the real disk.
type OSDisk struct{}

// Append implements Disk.
func (OSDisk) Append(path string, data []byte, sync bool) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil && sync {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// Replace implements Disk.
func (d OSDisk) Replace(path string, data []byte) error {
	// A spec may be a link into somebody's git checkout, and must stay one.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	dir := filepath.Dir(path)
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	return d.SyncDir(dir)
}

// Truncate implements Disk.
func (OSDisk) Truncate(path string, size int64) error { return os.Truncate(path, size) }

// Remove implements Disk. A file that is already gone is no error.
func (d OSDisk) Remove(path string) error {
	err := os.Remove(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return d.SyncDir(filepath.Dir(path))
}

// SyncDir implements Disk.
func (OSDisk) SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
