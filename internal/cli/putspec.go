package cli

import (
	"bytes"
	"cmp"
	"reflect"
	"strings"

	v1 "the-loop/api/v1"
	"the-loop/internal/manifest"
	"the-loop/internal/store"
)

// specVerb says what became of a spec, in kubectl's words.
type specVerb string

const (
	specCreated    specVerb = "created"
	specConfigured specVerb = "configured"
	specUnchanged  specVerb = "unchanged"
)

// specChange is what storing a manifest does.
type specChange struct {
	manifest.Manifest
	verb          specVerb
	path          string
	before, after []byte
	// was and is are the session's states. A latch makes is differ from the manifest's.
	was, is v1.State
}

func (c specChange) writes() bool { return c.verb == specCreated || c.verb == specConfigured }

// putSpec makes a manifest the session's spec. It can close a session, but never lifts a latch.
func putSpec(tx *store.Tx, m manifest.Manifest) (c specChange, err error) {
	c = specChange{Manifest: m, verb: specCreated, path: tx.Spec.Path, after: m.Data, was: tx.State(), is: cmp.Or(m.Spec.State, v1.Running)}
	if held, item := tx.Spec.Spec.WorkItem, m.Spec.WorkItem; held.Name() == item.Name() && held.Canonical() != item.Canonical() {
		return c, m.RefuseName("%s is the session of %s; give that of %s another name, like %s", tx.Name, held.Short(), item.Short(), item.HashedName())
	}
	// The latched state is written into the file, so that the file tells the truth.
	if c.is != c.was && c.is != v1.Closed && (c.was == v1.Closed || tx.Life.Latch != "") {
		c.is, m.Spec.State = c.was, c.was
		if c.after, err = manifest.SetState(m.Data, c.is); err != nil {
			return c, err
		}
	}
	if tx.Exists() {
		if c.before, err = tx.ReadSpec(); err != nil {
			return c, err
		}
		m.Metadata.Generation = tx.Spec.Metadata.Generation
		sameMeaning := tx.Spec.Problem == "" && reflect.DeepEqual(m.Session, tx.Spec.Session)
		if c.verb = specConfigured; bytes.Equal(c.before, c.after) || m.Printed && sameMeaning {
			c.verb = specUnchanged
			return c, nil
		}
	}
	return c, c.write(tx)
}

func (c specChange) write(tx *store.Tx) error {
	origin := v1.Origin{Source: v1.FromCLI}
	change := store.StateChange{State: c.is, Why: "its spec was changed from the command line", Origin: origin}
	// Going through SetState dates the change, so that an older event from GitHub cannot undo it.
	if c.is != c.was && tx.Exists() && tx.Spec.Problem == "" {
		if err := tx.SetState(change); err != nil {
			return err
		}
	}
	if err := tx.WriteSpec(c.after); err != nil {
		return err
	}
	if c.is == v1.Closed && tx.Life.Latch != v1.Closed {
		if err := tx.SetState(change); err != nil {
			return err
		}
	}
	// The file is now a person's work, which retention must not remove.
	life := tx.Life
	life.Managed = false
	tx.SetLife(life)
	event := map[specVerb]v1.EventType{specCreated: v1.EventCreated, specConfigured: v1.EventUpdated}[c.verb]
	tx.Note(v1.Event{Type: event, Message: "from " + c.File, Origin: origin})
	return nil
}

func (a *app) reportChange(c specChange, suffix string) {
	if c.verb == specConfigured && c.is != c.was {
		suffix = ", from " + string(c.was) + " to " + string(c.is) + suffix
	}
	a.out.Printf("%s %s%s\n", c.Metadata.Name, c.verb, suffix)
	a.mentionHeld(c)
}

func (a *app) mentionHeld(c specChange) {
	if c.is != cmp.Or(c.Spec.State, v1.Running) {
		a.warnf("%s stays %s, which a spec cannot undo\n  run it again:  the-loop sessions resume %[1]s", c.Metadata.Name, strings.ToLower(string(c.is)))
	}
}
