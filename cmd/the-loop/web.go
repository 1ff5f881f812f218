package main

import (
	"the-loop/controllers/webterminal"
	"the-loop/internal/ttyd"
	"the-loop/internal/web"
)

// wireWeb runs even with the web off, to end a ttyd that was left and to follow a reload that turns it on.
func wireWeb(d *daemon) error {
	page, err := web.Listen(d.store, d.config.Get, d.log)
	if err != nil {
		return err
	}
	terminal := webterminal.New(webterminal.Options{
		Ttyd: ttyd.Service{Home: d.Home}, Config: d.config.Get, Binary: d.self, Now: d.store.Now, Log: d.log,
	})
	d.engines = append(d.engines, terminal.Monitor())
	d.onReload = append(d.onReload, page.Reload, terminal.Wake)
	d.loops = append(d.loops, page.Run, terminal.Run)
	return nil
}
