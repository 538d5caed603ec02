package management

import (
	"cmp"
	"context"
	"slices"
)

// FeatureFlag is a feature flag as the answering node knows it.
type FeatureFlag struct {
	Name      string        `json:"name"`
	State     FlagState     `json:"state"`
	Stability FlagStability `json:"stability"`
}

// FlagState says whether a feature flag is on.
type FlagState string

// The states of a feature flag.
const (
	FlagEnabled     FlagState = "enabled"
	FlagDisabled    FlagState = "disabled"
	FlagChanging    FlagState = "state_changing"
	FlagUnavailable FlagState = "unavailable"
)

// FlagStability says how mature a feature flag is.
type FlagStability string

// The stabilities of a feature flag.
const (
	FlagRequired     FlagStability = "required"
	FlagStable       FlagStability = "stable"
	FlagExperimental FlagStability = "experimental"
)

// MetadataStore is the database that holds a cluster's definitions.
type MetadataStore string

// The metadata stores.
const (
	Mnesia MetadataStore = "mnesia"
	Khepri MetadataStore = "khepri"
)

func (e endpoint) featureFlags(ctx context.Context) ([]FeatureFlag, error) {
	flags, err := get[[]FeatureFlag](ctx, e, "feature-flags", nil)
	if isWithheld(err) {
		return nil, nil
	}
	slices.SortFunc(flags, func(a, b FeatureFlag) int { return cmp.Compare(a.Name, b.Name) })
	return flags, err
}

func metadataStore(flags []FeatureFlag) *MetadataStore {
	i := slices.IndexFunc(flags, func(flag FeatureFlag) bool { return flag.Name == "khepri_db" })
	switch {
	case flags == nil, i >= 0 && flags[i].State == FlagChanging:
		return nil
	case i >= 0 && flags[i].State == FlagEnabled:
		return new(Khepri)
	default:
		return new(Mnesia)
	}
}
