package web

import (
	"net"
	"strings"
	"testing"

	"the-loop/config"
)

func TestOnlyAnAddressBeyondLoopbackDrawsTheWarning(t *testing.T) {
	for ip, warned := range map[string]bool{"127.0.0.1": false, "::1": false, "0.0.0.0": true, "::": true, "192.0.2.1": true} {
		warning := exposureWarning(config.Web{}, &net.TCPAddr{IP: net.ParseIP(ip)})
		if strings.Contains(warning, "no authentication") != warned {
			t.Errorf("%s drew the warning %q", ip, warning)
		}
	}
}
