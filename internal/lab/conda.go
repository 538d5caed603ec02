package lab

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

const terraformVersion = "1.15.5"

// Tool returns the bin directory of a conda-forge package, and installs it if
// need be. Machines made from the base image see it at the same path.
func Tool(t TB, pkg, version string) string {
	t.Helper()
	prefix, err := condaPrefix(pkg, version)
	check(t, err)
	return filepath.Join(prefix, "bin")
}

// Terraform returns the CLI to test with: RABBITMQ_CLUSTER_TEST_CLI, or else
// the user's if it has actions (1.14), or else conda-forge's.
func Terraform(t TB) string {
	t.Helper()
	cli, err := findTerraform()
	check(t, err)
	return cli
}

var findTerraform = sync.OnceValues(func() (string, error) {
	if cli := os.Getenv("RABBITMQ_CLUSTER_TEST_CLI"); cli != "" {
		return exec.LookPath(cli)
	}
	for _, cli := range []string{"terraform", "tofu"} {
		if hasActions(cli) {
			return exec.LookPath(cli)
		}
	}
	prefix, err := condaPrefix("terraform", terraformVersion)
	return filepath.Join(prefix, "bin", "terraform"), err
})

func hasActions(cli string) bool {
	out, err := command{argv: []string{cli, "version", "-json"}, env: []string{"CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE=" + os.DevNull}}.run()
	var reported struct {
		Version string `json:"terraform_version"`
	}
	if err != nil || json.Unmarshal([]byte(out), &reported) != nil {
		return false
	}
	var major, minor int
	_, err = fmt.Sscanf(reported.Version, "%d.%d", &major, &minor)
	return err == nil && (major > 1 || major == 1 && minor >= 14)
}

func condaPrefix(pkg, version string) (string, error) {
	name := pkg + "-" + version
	prefix := cachePath("conda", name)
	// A prefix cannot be renamed into place, so a marker tells a finished one.
	marker := filepath.Join(prefix, ".complete")
	if exists(marker) {
		return prefix, nil
	}

	unlock, err := lock("conda")
	if err != nil {
		return "", err
	}
	defer unlock()
	if exists(marker) {
		return prefix, nil
	}
	if !onPath("micromamba") {
		return "", fmt.Errorf("%s %s comes from conda-forge: install micromamba", pkg, version)
	}
	announce("installing %s %s from conda-forge", pkg, version)
	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	create := []string{"micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "-c", "conda-forge", pkg + "=" + version}
	if _, err := (command{argv: create, timeout: installTimeout}).run(); err != nil {
		return "", err
	}
	return prefix, os.WriteFile(marker, nil, 0o644)
}
