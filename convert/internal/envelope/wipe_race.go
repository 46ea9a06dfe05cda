//go:build race

package envelope

// wipeReleased makes every test that runs under the race detector fail if a parser keeps a chunk's text.
const wipeReleased = true
