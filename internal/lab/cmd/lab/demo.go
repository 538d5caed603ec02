package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"terraform-provider-rabbitmq/internal/lab"
)

const (
	exampleDir = "examples/docker"
	demoDir    = ".demo"
)

const nextSteps = `
The cluster stays up. mq4 is a spare node, which needs a few more seconds to boot.

Replace mq1 with mq4:
  %[1]s -chdir=%[2]s apply -var 'hosts=["mq2","mq3","mq4"]'
Look at the cluster:
  docker --host %[3]s exec %[4]s rabbitmqctl cluster_status
Clean up:
  make demo-clean
`

// demo runs from the repository's root, after the provider was installed.
func demo(c *console) error {
	cli := demoCLI(c)
	l := lab.NewDemo(c)
	if err := copyExample(l.DockerHost()); err != nil {
		return err
	}

	heading("Starting three standalone nodes, each with a cookie of its own")
	nodes := l.Start(lab.Spec{}, "mq1", "mq2", "mq3")

	for _, args := range [][]string{{"init"}, {"plan", "-out=demo.tfplan"}, {"apply", "demo.tfplan"}} {
		heading(filepath.Base(cli) + " " + strings.Join(args, " "))
		cmd := exec.Command(cli, args...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = demoDir, os.Stdout, os.Stderr
		cmd.Env = append(os.Environ(), "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0")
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

	l.Launch(lab.Spec{}, "mq4")
	fmt.Printf(nextSteps, cli, demoDir, l.DockerHost(), nodes[1].Container)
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
func copyExample(dockerHost string) error {
	if err := errors.Join(os.RemoveAll(demoDir), os.Mkdir(demoDir, 0o755)); err != nil {
		return err
	}
	config, err := os.ReadFile(filepath.Join(exampleDir, "main.tf"))
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(demoDir, "main.tf"), config, 0o644),
		os.WriteFile(filepath.Join(demoDir, "terraform.tfvars"), fmt.Appendf(nil, "docker_host = %q\n", dockerHost), 0o644),
	)
}

func heading(text string) { fmt.Printf("\n==> %s\n", text) }
