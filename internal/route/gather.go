package route

import (
	"maps"
	"slices"
	"strings"
	"time"

	"the-loop/internal/prompt"
	"the-loop/internal/store"
)

// gatherFor is how long the first event of a review or a commit waits for the others.
const gatherFor = 2 * time.Second

// The parts of a gathered prompt are sorted by an order that starts with one of these, so that the
// text does not depend on which event came first.
const (
	heading = "0"
	detail  = "1 "
	// A rollup is dropped as soon as there is a detail.
	rollup = "2 "
)

const betweenParts = "\n\n"

// piece is an event's share of a gathered prompt.
type piece struct {
	order   string
	message prompt.Message
}

// gather adds a piece to the group's waiting prompt. If there is none, it starts one under the
// opening, which a later piece may replace.
func (d *decision) gather(tx *store.Tx, group string, opening prompt.Message, p piece, keys []store.Key) error {
	earlier, waiting := tx.Gathering(group)
	if !waiting {
		earlier = failedCopy(tx, keys)
	}
	texts, err := partsOf(tx, earlier)
	if err == nil && len(texts) == 0 && opening != nil {
		texts[heading], err = d.prompts.Render(opening)
	}
	if err != nil {
		return err
	}
	if texts[p.order], err = d.prompts.Render(p.message); err != nil {
		return err
	}
	whole := assemble(texts)
	whole.Origin, whole.Keys = d.origin(), keys
	if waiting {
		return tx.Amend(earlier, whole)
	}
	whole.Keys = slices.Concat(earlier.Keys, keys)
	whole.Origin.Comments = slices.Compact(slices.Concat(earlier.Origin.Comments, whole.Origin.Comments))
	whole.Group, whole.NotBefore = group, d.store.Now().Add(gatherFor)
	_, err = tx.Enqueue(whole, d.maxQueued())
	return err
}

// failedCopy returns the parked prompt, if any, that a redelivery replaces. All its parts must come along.
func failedCopy(tx *store.Tx, keys []store.Key) store.Entry {
	for _, entry := range tx.Parked {
		if slices.ContainsFunc(entry.Keys, func(key store.Key) bool { return slices.Contains(keys, key) }) {
			return entry
		}
	}
	return store.Entry{}
}

func partsOf(tx *store.Tx, entry store.Entry) (map[string]string, error) {
	texts := map[string]string{}
	if len(entry.Parts) == 0 {
		return texts, nil
	}
	text, err := tx.Text(entry.ID)
	for _, part := range entry.Parts {
		size := min(part.Size, len(text))
		texts[part.Order], text = text[:size], strings.TrimPrefix(text[size:], betweenParts)
	}
	return texts, err
}

func assemble(texts map[string]string) (whole store.Prompt) {
	var kept []string
	detailed := false
	for _, order := range slices.Sorted(maps.Keys(texts)) {
		if detailed = detailed || strings.HasPrefix(order, detail); detailed && strings.HasPrefix(order, rollup) {
			break
		}
		// The ledger is JSON, which would replace bad bytes and so change the size.
		text := strings.ToValidUTF8(texts[order], "\ufffd")
		kept, whole.Parts = append(kept, text), append(whole.Parts, store.Part{Order: order, Size: len(text)})
	}
	whole.Text = strings.Join(kept, betweenParts)
	return whole
}
