package provider

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/transport"
)

// undescribed is for validators whose attribute's own description says the rule.
type undescribed struct{}

func (undescribed) Description(context.Context) string         { return "" }
func (undescribed) MarkdownDescription(context.Context) string { return "" }

// textValidator reports what check finds. Unlike the stock validators it does
// not print the value, which may be a secret.
type textValidator struct {
	what  string
	check func(string) error
}

func (v textValidator) Description(context.Context) string             { return "must be " + v.what }
func (v textValidator) MarkdownDescription(ctx context.Context) string { return v.Description(ctx) }

func (v textValidator) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if req.ConfigValue.IsNull() || req.ConfigValue.IsUnknown() {
		return
	}
	if err := v.check(req.ConfigValue.ValueString()); err != nil {
		resp.Diagnostics.AddAttributeError(req.Path, "Value is not "+v.what, sentence(err))
	}
}

func parses[T any](what string, parse func(string) (T, error)) textValidator {
	return textValidator{what, func(text string) error {
		_, err := parse(text)
		return err
	}}
}

func sentence(err error) string {
	text := err.Error()
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

var (
	portValidators    = []validator.Int64{int64validator.Between(1, 65535)}
	nodeNameValidator = parses("a node name", broker.ParseNodeName)
	cookieValidator   = parses("an Erlang cookie", broker.ParseCookie)
	durationValidator = textValidator{"a positive duration", func(text string) error {
		if duration, err := time.ParseDuration(text); err != nil || duration <= 0 {
			return fmt.Errorf("%q is not a length of time such as 30s or 10m", text)
		}
		return nil
	}}
	hostKeyValidator = textValidator{"a host key", transport.ValidateHostKey}
	hostName         = regexp.MustCompile(`^\w[\w.-]*$`)
	hostValidator    = textValidator{"a host", func(host string) error {
		if _, err := netip.ParseAddr(host); err != nil && !hostName.MatchString(host) {
			return fmt.Errorf("%q is neither a host name nor an address; give it without a user, a port or white space", host)
		}
		return nil
	}}
)
