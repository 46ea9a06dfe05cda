//go:build !race

package envelope

const wipeReleased = false
