package main

import (
	"fmt"
	"os"
	"slices"
)

// console stands in for a test: it logs to stderr, and a failure ends the program.
type console struct {
	failed   bool
	cleanups []func()
}

func (c *console) Helper() {}

func (c *console) Failed() bool { return c.failed }

func (c *console) Cleanup(f func()) { c.cleanups = append(c.cleanups, f) }

func (c *console) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (c *console) Skipf(format string, args ...any) { c.Fatalf(format, args...) }

func (c *console) Fatalf(format string, args ...any) {
	c.failed = true
	c.Logf(format, args...)
	c.cleanUp()
	os.Exit(1)
}

func (c *console) TempDir() string {
	dir, err := os.MkdirTemp("", "lab-")
	if err != nil {
		c.Fatalf("%v", err)
	}
	c.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (c *console) cleanUp() {
	cleanups := c.cleanups
	c.cleanups = nil
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}
