package lab

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// PlanFile is where Plan saves, relative to the workspace.
const PlanFile = "saved.tfplan"

// Workspace is a directory in which the real CLI runs the real provider binary.
type Workspace struct {
	Dir string
	// CLI is the program to run. It may be changed, to OpenTofu or Terragrunt.
	CLI string
	// Env is added to the CLI's environment. It starts with what makes any CLI
	// find the provider, so append to it.
	Env []string
	// KeyFile holds the lab's SSH private key, outside Dir.
	KeyFile string

	lab         *Lab
	initialized bool
}

// Workspace makes an empty workspace. The first one builds the provider.
func (l *Lab) Workspace() *Workspace {
	l.t.Helper()
	config, err := buildMirror()
	check(l.t, err)
	w := &Workspace{
		Dir:     l.t.TempDir(),
		CLI:     Terraform(l.t),
		Env:     []string{"TF_CLI_CONFIG_FILE=" + config, "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0"},
		KeyFile: filepath.Join(l.t.TempDir(), "id_ed25519"),
		lab:     l,
	}
	check(l.t, os.WriteFile(w.KeyFile, []byte(l.PrivateKey()), 0o600))
	return w
}

var providerBlock = regexp.MustCompile(`(?m)^\s*provider\s+"rabbitmq"`)

// Write replaces main.tf. It adds required_providers, and a provider block that
// reaches the lab's nodes, unless the text has its own.
func (w *Workspace) Write(hcl string) {
	w.lab.t.Helper()
	if !strings.Contains(hcl, "required_providers") {
		hcl += fmt.Sprintf(`
terraform {
  required_providers {
    rabbitmq = { source = %q }
  }
}
`, ProviderSource)
	}
	if !providerBlock.MatchString(hcl) {
		hcl += fmt.Sprintf(`
provider "rabbitmq" {
  docker = { host = %q }
  ssh    = { private_key = file(%q) }
}
`, w.lab.DockerHost(), w.KeyFile)
	}
	check(w.lab.t, os.WriteFile(filepath.Join(w.Dir, "main.tf"), []byte(hcl), 0o644))
}

// Run runs the CLI without colour, after init if that is still to do, and
// accepts any exit code.
func (w *Workspace) Run(args ...string) Output {
	w.lab.t.Helper()
	return w.Start(args...).Wait()
}

// Apply applies the configuration, which must succeed.
func (w *Workspace) Apply(args ...string) Output {
	w.lab.t.Helper()
	return w.succeeded(w.TryApply(args...))
}

// TryApply is Apply that accepts failure.
func (w *Workspace) TryApply(args ...string) Output {
	w.lab.t.Helper()
	return w.StartApply(args...).Wait()
}

// StartApply begins an apply and does not wait.
func (w *Workspace) StartApply(args ...string) *Process {
	w.lab.t.Helper()
	return w.Start(append([]string{"apply", "-auto-approve"}, args...)...)
}

// Plan saves a plan in PlanFile. It exits with 0 for no changes, 1 for an error
// and 2 for changes.
func (w *Workspace) Plan(args ...string) Output {
	w.lab.t.Helper()
	// A failed plan must not leave an older one for Operations to read.
	check(w.lab.t, os.RemoveAll(filepath.Join(w.Dir, PlanFile)))
	return w.Run(append([]string{"plan", "-detailed-exitcode", "-out=" + PlanFile}, args...)...)
}

// Destroy destroys everything, which must succeed.
func (w *Workspace) Destroy(args ...string) Output {
	w.lab.t.Helper()
	return w.succeeded(w.Run(append([]string{"destroy", "-auto-approve"}, args...)...))
}

// Operations returns a resource's operations in the last Plan. It is nil when
// they are unknown or the resource is to be destroyed.
func (w *Workspace) Operations(address string) []string {
	w.lab.t.Helper()
	var plan struct {
		Changes []struct {
			Address string
			Change  struct{ After struct{ Operations []string } }
		} `json:"resource_changes"`
	}
	w.show(&plan, PlanFile)
	for _, resource := range plan.Changes {
		if resource.Address == address {
			return resource.Change.After.Operations
		}
	}
	w.lab.t.Fatalf("lab: the plan has no %s", address)
	return nil
}

// State decodes the attributes of a resource in state, as JSON, into a value.
func (w *Workspace) State(address string, into any) {
	w.lab.t.Helper()
	var state struct {
		Values struct {
			Root stateModule `json:"root_module"`
		}
	}
	w.show(&state)
	values := state.Values.Root.find(address)
	if values == nil {
		w.lab.t.Fatalf("lab: the state has no %s", address)
	}
	check(w.lab.t, json.Unmarshal(values, into))
}

type stateModule struct {
	Resources []struct {
		Address string
		Values  json.RawMessage
	}
	Children []stateModule `json:"child_modules"`
}

func (m stateModule) find(address string) json.RawMessage {
	for _, resource := range m.Resources {
		if resource.Address == address {
			return resource.Values
		}
	}
	for _, child := range m.Children {
		if values := child.find(address); values != nil {
			return values
		}
	}
	return nil
}

func (w *Workspace) show(into any, args ...string) {
	w.lab.t.Helper()
	out := w.succeeded(w.Run(append([]string{"show", "-json"}, args...)...))
	check(w.lab.t, json.Unmarshal([]byte(out.Stdout), into))
}

func (w *Workspace) succeeded(out Output) Output {
	w.lab.t.Helper()
	if out.ExitCode != 0 {
		w.lab.t.Fatalf("%s exited with %d:\n%s", filepath.Base(w.CLI), out.ExitCode, out.Raw)
	}
	return out
}
