// Package desktop replays real typists through display managers and desktop
// terminals, under qemu. Its tests have the build tag machines.
package desktop
