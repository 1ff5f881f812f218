package cli

import "testing"

func TestSelectorsMeanWhatTheyDoInKubectl(t *testing.T) {
	labels := map[string]string{"team": "web", "example.com/tier": "1", "blank": ""}
	for text, want := range map[string]bool{
		"team=web": true, "team==web": true, " team = web ": true, "team=api": false, "blank=": true, "absent=": false,
		"team!=web": false, "team!=api": true, "absent!=x": true,
		"team": true, "absent": false, "!team": false, "!absent": true,
		"team in (api, web)": true, "team in (api)": false, "absent in (x)": false,
		"team notin (api,web)": false, "absent notin (x)": true,
		"team in (api,web),example.com/tier=1,!absent": true, "team=web,example.com/tier=2": false,
	} {
		var s selector
		if err := s.Set(text); err != nil || s.matches(labels) != want {
			t.Errorf("%q: matches is not %t (%v)", text, want, err)
		}
	}
}

// An empty selector is refused too: from an unset shell variable, it would close every session.
func TestAMalformedSelectorIsRefused(t *testing.T) {
	for _, text := range []string{"", " ", "=web", "team=web,", "team in web", "team in (a", "a b", "!team=web", "a=b=c"} {
		if err := new(selector).Set(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
