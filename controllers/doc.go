// Package controllers holds one package for each thing that is reconciled: sessions, the zombie
// sweep, retention and the web terminal. Each is a pure planner and a small executor.
package controllers
