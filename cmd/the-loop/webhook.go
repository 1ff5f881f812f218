package main

import (
	"the-loop/internal/deps"
	"the-loop/internal/route"
	"the-loop/internal/webhook"
)

func wireWebhook(d *daemon) error {
	d.router = route.New(d.store, d.config.Get)
	observe := d.metrics.Webhooks()
	if !d.Mode.TakesWebhooks() {
		return nil
	}
	secret, err := deps.Secret(d.Home)
	if err != nil {
		return err
	}
	handler := webhook.New(webhook.Options{
		Secret: secret, Store: d.store, Router: d.router, Config: d.config.Get, Log: d.log.WithName("webhook"), Observe: observe,
	})
	return d.serve("webhook.listen", webhook.Server(d.config.Get().Webhook.Listen, handler))
}
