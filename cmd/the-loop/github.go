package main

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"the-loop/internal/github"
	"the-loop/internal/store"
)

// wireGitHub adds what needs a token: polling, catching up, and answers on the ticket.
func wireGitHub(d *daemon) error {
	log, api := d.log.WithName("github"), d.config.Get().GitHub
	if d.Mode == store.ModePoll {
		if _, err := github.FindToken(context.Background(), api); err != nil {
			return fmt.Errorf("cannot poll: %w", err)
		}
	}
	var connected atomic.Pointer[github.Client]
	d.metrics.WatchQuota(func() (remaining int, known bool) {
		if client := connected.Load(); client != nil {
			return client.Remaining()
		}
		return 0, false
	})
	// The loop looks for the token, because gh can be slow and the webhook should not wait for it.
	d.loops = append(d.loops, func(ctx context.Context) error {
		token, err := github.FindToken(ctx, api)
		if err != nil {
			log.Info("polling, catching up and answers on the ticket are off", "why", err.Error())
			return nil
		}
		client, err := github.NewClient(api, token, log)
		if err != nil {
			return err
		}
		connected.Store(client)
		log.Info("using a token", "api", api.APIURL, "polling", d.polls())

		feedback := github.NewFeedback(client, d.store, d.config.Get, log)
		poller := github.NewPoller(client, d.store, d.router, d.config.Get, log)
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return feedback.Run(ctx) })
		group.Go(func() error { return poller.Run(ctx, d.polls) })
		return group.Wait()
	})
	return nil
}

func (d *daemon) polls() bool { return d.Mode.Polls(d.config.Get().Poll.Enabled) }
