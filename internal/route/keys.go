package route

import (
	"slices"
	"strconv"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

// keys returns what the event is remembered by: its delivery id, and what it is about.
func (d *decision) keys() []store.Key {
	var keys []store.Key
	if d.Delivery != "" {
		keys = append(keys, DeliveryKey(d.Delivery))
	}
	switch {
	case d.isSpeech() && d.Comment.ID != 0:
		keys = append(keys, store.Key(string(d.Kind)+" "+strconv.FormatInt(d.Comment.ID, 10)))
	case d.Kind == Checked:
		keys = append(keys, store.Key("check "+d.Check.Commit+" "+d.checkOrder()))
	case d.isAct():
		keys = append(keys, d.actKey(d.Source))
	}
	return keys
}

func (d *decision) isAct() bool {
	return slices.Contains([]Kind{Opened, Reopened, Closed, Labeled, Unlabeled}, d.Kind)
}

// actKey names a label, a close or a reopening by its time, as webhooks give it no id.
func (d *decision) actKey(from v1.Source) store.Key {
	return store.Key(string(d.Kind) + " " + d.item().Canonical().Short() + " " + strconv.FormatInt(d.At.UnixNano(), 10) + " " + string(from))
}

func (d *decision) isRepeat(tx *store.Tx) bool {
	keys := d.keys()
	if d.isSpeech() && !d.replayed && tx.Seen(unheard(keys)...) {
		return true
	}
	if !d.isAct() {
		return tx.Seen(keys...)
	}
	other := v1.FromPoll
	if d.Source == v1.FromPoll {
		other = v1.FromWebhook
	}
	// A label can be added twice in one second, so within one ingress a delivery id has the last word.
	return tx.Seen(keys[0], d.actKey(other))
}

func (d *decision) markSeen(tx *store.Tx) {
	tx.MarkSeen(slices.DeleteFunc(d.keys(), func(key store.Key) bool { return tx.Seen(key) })...)
}

// unheard returns the keys of a comment that came while its session was closed.
func unheard(keys []store.Key) []store.Key {
	marked := make([]store.Key, len(keys))
	for i, key := range keys {
		marked[i] = "unheard " + key
	}
	return marked
}
