package rabbitmq

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	logLines     = 1000
	logSeparator = "--- end of a log ---"
)

// BootLog returns the telling lines of the node's log about its last failed
// boot, or "" if none can be had.
func (n *Node) BootLog(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	// A log that cannot be read only makes the caller's own error shorter.
	output, _ := n.runHost(ctx, "", "logs", strconv.Itoa(logLines), logSeparator)
	logs := strings.Split(string(output.rest), logSeparator)
	if container, ok := n.container(); ok {
		printed, _ := container.Logs(ctx, logLines)
		logs = append(logs, string(printed))
	}
	// A boot that fails before it opens its log file only prints the failure.
	for _, find := range []func([]string) []string{aroundFailure, lastComplaints} {
		for _, log := range logs {
			if lines := tellingLines(n.secrets.redact(log), find); len(lines) > 0 {
				return strings.Join(lines, "\n")
			}
		}
	}
	return ""
}

var (
	terminalColor = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	logPrefix     = regexp.MustCompile(`^[\d:.+ TZ-]*\[\w+\] *(<[\d.]+>)?`)
	errorLevel    = regexp.MustCompile(`^[\d:.+ TZ-]*\[(erro|crit|aler|emer)`)
	warningLevel  = regexp.MustCompile(`^[\d:.+ TZ-]*\[warn|(?i)waiting for|eacces|enospc|cookie file`)
	// Erlang breaks a long term after a comma, and indents the rest.
	wrappedTerm = regexp.MustCompile(`,\r?\n([\d:.+ TZ-]*\[\w+\] *<[\d.]+>)? {2,}`)
	// The lines of a crash report are indented, and those of a message are not.
	errorMessage = regexp.MustCompile(errorLevel.String() + `\w*\] <[\d.]+> (\S|  - )`)
	// These are rules, stack frames and the crash reports that repeat a failure.
	noise = regexp.MustCompile(`^([=\s]*$|BOOT FAILED|Exception during startup|\w+:\S+/\d+(, line \d+| \(.*\))?$|` +
		`(supervisor|errorContext|reason|offender|crasher|initial call|pid|registered_name|ancestors|links|dictionary|neighbours):)`)
)

func tellingLines(log string, find func([]string) []string) []string {
	if booted := strings.LastIndex(log, "Server startup complete"); booted >= 0 {
		log = log[booted:]
	}
	log = wrappedTerm.ReplaceAllString(terminalColor.ReplaceAllString(log, ""), ",")
	var told []string
	for _, line := range find(strings.Split(log, "\n")) {
		if line = shorten(logPrefix.ReplaceAllString(line, "")); !noise.MatchString(line) && !slices.Contains(told, line) {
			told = append(told, line)
		}
	}
	return told[:min(len(told), 8)]
}

func lastIndex(lines []string, text string) int {
	for i, line := range slices.Backward(lines) {
		if strings.Contains(line, text) {
			return i
		}
	}
	return -1
}

// aroundFailure returns RabbitMQ's report of a failed boot, after the errors
// that led to it, which often name the cause where the report does not.
func aroundFailure(lines []string) []string {
	failed := lastIndex(lines, "BOOT FAILED")
	if failed < 0 {
		return nil
	}
	began := max(lastIndex(lines[:failed], "Starting RabbitMQ"), lastIndex(lines[:failed], "Crash dump is being written"), 0)
	// A console has the report twice, and the errors come before the first.
	for i := failed; i >= max(began, failed-40); i-- {
		if strings.Contains(lines[i], "BOOT FAILED") {
			failed = i
		}
	}
	before := matching(lines[max(began, failed-40):failed], errorMessage)
	return append(before[max(0, len(before)-3):], lines[failed:min(failed+12, len(lines))]...)
}

// lastComplaints is for a boot that hangs, or ends with no report.
func lastComplaints(lines []string) []string {
	complaints := matching(lines[max(lastIndex(lines, "Starting RabbitMQ"), 0):], errorLevel, warningLevel)
	return complaints[max(0, len(complaints)-4):]
}

func matching(lines []string, patterns ...*regexp.Regexp) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		return !slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(line) })
	})
}
