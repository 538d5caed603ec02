// Command lab is what the makefile calls to use the lab outside tests.
package main

import (
	"errors"
	"fmt"
	"os"

	"terraform-provider-rabbitmq/internal/lab"
)

const usage = `usage: lab COMMAND

  prepare               get the engine, images and CLI ready for tests
  terraform             print the path of the CLI that tests use
  tool PACKAGE VERSION  print the bin directory of a conda-forge package
  demo                  form a cluster with examples/docker
  demo-clean            remove the demo
  clean                 remove every lab, the private engine and the cache`

func main() {
	c := &console{}
	err := dispatch(c, os.Args[1:])
	if err != nil {
		c.Fatalf("%v", err)
	}
	c.cleanUp()
}

func dispatch(c *console, args []string) error {
	if len(args) == 3 && args[0] == "tool" {
		fmt.Println(lab.Tool(c, args[1], args[2]))
		return nil
	}
	if len(args) != 1 {
		return errors.New(usage)
	}
	switch args[0] {
	case "prepare":
		return lab.Prepare()
	case "terraform":
		fmt.Println(lab.Terraform(c))
		return nil
	case "demo":
		return demo(c)
	case "demo-clean":
		return errors.Join(lab.CleanDemo(), os.RemoveAll(demoDir))
	case "clean":
		return errors.Join(lab.Clean(), os.RemoveAll(demoDir))
	default:
		return errors.New(usage)
	}
}
