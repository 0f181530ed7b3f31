//go:build !amd64

package main

// The peak is measured on amd64 only.
const flopsInRound = 0

func fusedLoop(int) {}
