package v1

import "slices"

// Usage is the tokens that were used, one entry for each model.
type Usage []ModelUsage

// ModelUsage counts one model's tokens by kind.
type ModelUsage struct {
	Model      string `json:"model"`
	Input      int64  `json:"input"`
	Output     int64  `json:"output"`
	CacheRead  int64  `json:"cacheRead"`
	CacheWrite int64  `json:"cacheWrite"`
}

// Add returns the sum of u and more, and changes neither.
func (u Usage) Add(more ...ModelUsage) Usage {
	sum := slices.Clone(u)
	for _, m := range more {
		i := slices.IndexFunc(sum, func(have ModelUsage) bool { return have.Model == m.Model })
		if i < 0 {
			sum = append(sum, m)
			continue
		}
		sum[i].Input += m.Input
		sum[i].Output += m.Output
		sum[i].CacheRead += m.CacheRead
		sum[i].CacheWrite += m.CacheWrite
	}
	return sum
}

// Total is what a token budget is measured against. It leaves out cache reads, which count the
// whole context again at every step.
func (u Usage) Total() (total int64) {
	for _, m := range u {
		total += m.Input + m.Output + m.CacheWrite
	}
	return total
}
