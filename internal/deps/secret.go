package deps

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"the-loop/internal/home"
)

// Secret returns the webhook secret, from the environment or else from the home. It is never empty.
func Secret(dir home.Dir) ([]byte, error) {
	if secret := os.Getenv(home.EnvSecret); secret != "" {
		return []byte(secret), nil
	}
	data, err := os.ReadFile(dir.Secret())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no webhook secret: %s is missing and %s is not set\n  create one:  the-loop init", dir.Secret(), home.EnvSecret)
	}
	if err != nil {
		return nil, fmt.Errorf("read the webhook secret: %w", err)
	}
	// An editor adds a byte-order mark or a line end, and neither is part of what was given to GitHub.
	secret := bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if len(secret) == 0 {
		return nil, fmt.Errorf("the webhook secret in %s is empty\n  for a new one, remove the file and run:  the-loop init", dir.Secret())
	}
	return secret, nil
}
