package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"the-loop/config"
	"the-loop/internal/console"
	"the-loop/internal/service"
)

// installUnit is `init --systemd`. It writes files, and leaves starting the service to the user.
func (s *setup) installUnit() error {
	if runtime.GOOS != "linux" {
		return errors.New("--systemd is for Linux; here, have launchd or a terminal keep `the-loop run` going")
	}
	program, err := lastingPath()
	if err != nil {
		return err
	}
	settings, err := os.UserConfigDir()
	if err != nil {
		return err
	}
	unit := service.Unit{Program: program, Home: s.dir, Path: os.Getenv("PATH")}
	path, err := unit.Install(filepath.Join(settings, "systemd", "user"))
	if err != nil {
		return err
	}
	s.out.Printf("%s %s\n", console.Green.Of("wrote"), path)
	return nil
}

// serviceStep is the next step that takes the place of starting the daemon by hand.
func (s *setup) serviceStep(cfg *config.Config, secret string) string {
	return fmt.Sprintf(`Put your keys in %s, and start the service:
       systemctl --user daemon-reload
       systemctl --user enable --now the-loop
       loginctl enable-linger    # keeps it running after you log out
     Set poll.enabled in config.yaml, or have GitHub reach http://%s%s,
       signing with %s`, service.Unit{Home: s.dir}.EnvironmentFile(), cfg.Webhook.Listen, cfg.Webhook.Path, secret)
}

// lastingPath is this program's path. Where PATH has a link to it, that is preferred, since a
// package manager keeps the link and moves the file at each upgrade.
func lastingPath() (string, error) {
	self, err := os.Executable()
	if link, lookErr := exec.LookPath("the-loop"); lookErr == nil && filepath.IsAbs(link) {
		if target, _ := filepath.EvalSymlinks(link); target == self {
			return link, nil
		}
	}
	return self, err
}
