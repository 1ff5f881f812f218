// Package systemd holds the user unit that ships with the-loop.
package systemd

import _ "embed" // for the unit

// Unit is the unit for the default paths.
//
//go:embed the-loop.service
var Unit string
