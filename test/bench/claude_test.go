package bench

import "testing"

func claude(b *testing.B, u unit) {}
