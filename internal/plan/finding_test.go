package plan

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEveryTitleIsInTheTroubleshootingGuide(t *testing.T) {
	source, sourceErr := os.ReadFile("finding.go")
	guide, guideErr := os.ReadFile("../../docs/guides/troubleshooting.md")
	titles := regexp.MustCompile(`Title = "(.*)"`).FindAllSubmatch(source, -1)
	if sourceErr != nil || guideErr != nil || len(titles) == 0 {
		t.Fatal(sourceErr, guideErr, len(titles))
	}
	for _, title := range titles {
		if !strings.Contains(string(guide), "| "+string(title[1])+" |") {
			t.Errorf("the guide lacks %q", title[1])
		}
	}
}
