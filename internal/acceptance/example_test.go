package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

// copyExamples puts the files that match the patterns into the workspace.
func (s *story) copyExamples(patterns ...string) {
	s.Helper()
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(filepath.Join("../../examples", pattern))
		if len(paths) == 0 {
			s.Fatalf("no example matches %s", pattern)
		}
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				s.Fatal(err)
			}
			s.writeFile(filepath.Base(filepath.Dir(path))+"-"+filepath.Base(path), string(content))
		}
	}
}

func (s *story) writeFile(name, content string) {
	s.Helper()
	if err := os.WriteFile(filepath.Join(s.Dir, name), []byte(content), 0o600); err != nil {
		s.Fatal(err)
	}
}

func TestReferenceExamplesAreValid(t *testing.T) {
	s := newStory(t)
	s.copyExamples("provider/*.tf", "*/rabbitmq_*/*.tf")
	s.expect(s.Run("validate"), 0)
	s.expect(s.Run("fmt", "-check", "-diff", "-recursive", must(filepath.Abs("../../examples"))), 0)

	s.Workspace = s.Lab.Workspace()
	s.copyExamples("with-vhosts/cluster.tf")
	s.writeFile("main.tf", fmt.Sprintf("terraform {\n  required_providers {\n    rabbitmq-cluster = { source = %q }\n  }\n}\n", lab.ProviderSource))
	s.expect(s.Run("validate"), 0)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestDockerExample(t *testing.T) {
	s := newStory(t)
	nodes := s.Launch(lab.Spec{}, "mq1", "mq2")
	s.copyExamples("docker/*.tf")
	s.writeFile("terraform.tfvars", fmt.Sprintf("hosts = [\"mq1\", \"mq2\"]\ncontainer_prefix = %q\n", strings.TrimSuffix(nodes[0].Container, "mq1")))
	s.declared = nodes
	s.Apply()
	s.settled()
}
