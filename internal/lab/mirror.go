package lab

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
)

const (
	// ProviderSource is the provider's address in a Workspace.
	ProviderSource  = "terraform.local/local/rabbitmq"
	providerVersion = "0.2.0"
)

// buildMirror builds the provider into a filesystem mirror, and returns a CLI
// configuration file that installs from there alone.
var buildMirror = sync.OnceValues(func() (string, error) {
	goMod, err := run("go", "env", "GOMOD")
	if err != nil {
		return "", err
	}
	// Another checkout shows that a new test fails on the code before its fix.
	root := cmp.Or(os.Getenv("RABBITMQ_CLUSTER_TEST_SOURCE"), filepath.Dir(goMod))
	// One lasting directory for each checkout lets go build skip an unchanged binary.
	mirror := cachePath("mirrors", fmt.Sprintf("%.6x", sha256.Sum256([]byte(root))))
	binary := filepath.Join(mirror, ProviderSource, providerVersion, runtime.GOOS+"_"+runtime.GOARCH, "terraform-provider-rabbitmq")

	// Stripped, because the CLI hashes the binary at every command.
	ldflags := fmt.Sprintf("-s -w -X main.address=%s -X main.version=%s", ProviderSource, providerVersion)
	build := []string{"go", "build", "-buildvcs=false", "-ldflags", ldflags, "-o", binary, "."}
	if _, err := (command{argv: build, dir: root, timeout: installTimeout}).run(); err != nil {
		return "", err
	}

	config := mirror + ".tfrc"
	text := fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", mirror)
	return config, os.WriteFile(config, []byte(text), 0o644)
})
