package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"terraform-provider-rabbitmq/internal/lab"
)

const (
	exampleDir = "examples/machines"
	demoDir    = ".demo"
)

const nextSteps = `
The cluster stays up, and mq1 is home to the classic queue "orders", with %[5]d messages.

Replace all three machines with a new image, in one apply:
  export DOCKER_HOST=%[3]s
  %[1]s -chdir=%[2]s apply -var image=%[6]s
See that the messages are still there:
  docker exec %[4]s rabbitmqctl list_queues
Clean up:
  make demo-clean
`

const demoMessages = 1000

// demo runs from the repository's root, after the provider was installed.
func demo(c *console) error {
	cli := demoCLI(c)
	l := lab.NewDemo(c)
	heading("Making two images of a standalone node")
	first, second := l.Image(lab.Spec{}, "1"), l.Image(lab.Spec{}, "2")
	nodes := l.Reserve(lab.Spec{}, "mq1", "mq2", "mq3")
	if err := copyExample(l.Network(), first, nodes); err != nil {
		return err
	}

	for _, args := range [][]string{{"init"}, {"plan", "-out=demo.tfplan"}, {"apply", "demo.tfplan"}} {
		heading(filepath.Base(cli) + " " + strings.Join(args, " "))
		cmd := exec.Command(cli, args...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = demoDir, os.Stdout, os.Stderr
		cmd.Env = append(os.Environ(), "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0", "DOCKER_HOST="+l.DockerHost())
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w (the nodes stay up until make demo-clean)", cmd, err)
		}
	}

	heading("rabbitmqctl cluster_status")
	for line := range strings.Lines(nodes[0].Ctl("cluster_status")) {
		if strings.Contains(line, "Listeners") {
			break // The rest is pages of ports and feature flags.
		}
		fmt.Print(line)
	}

	nodes[0].Declare("orders", lab.Classic, nil)
	nodes[0].Publish("orders", demoMessages)
	fmt.Printf(nextSteps, cli, demoDir, l.DockerHost(), nodes[0].Container, demoMessages, second)
	return nil
}

func demoCLI(c *console) string {
	for _, cli := range []string{"terraform", "tofu"} {
		if _, err := exec.LookPath(cli); err == nil {
			return cli
		}
	}
	return lab.Terraform(c)
}

// copyExample leaves behind any state from running the example in place.
func copyExample(network, image string, nodes []*lab.Node) error {
	if err := errors.Join(os.RemoveAll(demoDir), os.MkdirAll(filepath.Join(demoDir, "node"), 0o755)); err != nil {
		return err
	}
	for _, name := range []string{"main.tf", "variables.tf", "node/main.tf", "node/variables.tf"} {
		config, err := os.ReadFile(filepath.Join(exampleDir, name))
		if err = errors.Join(err, os.WriteFile(filepath.Join(demoDir, name), config, 0o644)); err != nil {
			return err
		}
	}
	options := map[string][]string{}
	for _, node := range nodes {
		options[node.Host] = node.RunOptions()
	}
	variables, err := json.MarshalIndent(struct {
		Network    string              `json:"network"`
		Image      string              `json:"image"`
		RunOptions map[string][]string `json:"run_options"`
	}{network, image, options}, "", "  ")
	return errors.Join(err, os.WriteFile(filepath.Join(demoDir, "terraform.tfvars.json"), variables, 0o644))
}

func heading(text string) { fmt.Printf("\n==> %s\n", text) }
