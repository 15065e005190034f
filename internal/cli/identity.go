package cli

import (
	"context"
	"errors"
	"strings"

	"flashsale/internal/app"
	"flashsale/internal/auth"
	"flashsale/internal/embedded"
)

// tokens checks with the secret, the provider's keys if it is not nil, or both.
func (s *settings) tokens(provider *auth.Provider) (*auth.Tokens, error) {
	secret := s.JWTSecret
	if secret == "" && s.MysqlDSN == "" && s.RedisURL == "" {
		var err error
		if secret, err = embedded.Folder(s.DataDir).Secret(); err != nil {
			return nil, app.SettingError("DATA_DIR", err)
		}
	}
	if secret == "" && provider == nil {
		return nil, app.SettingError("JWT_SECRET", errors.New("it is not set; make one with `openssl rand -hex 32`"))
	}
	tokens, err := auth.NewTokens(secret, provider)
	return tokens, app.SettingError("JWT_SECRET", err)
}

// provider gives nil if none is set.
func (s *settings) provider(ctx context.Context) (*auth.Provider, error) {
	missing := errors.New("it is not set, though FLASHSALE_JWKS_URL is; without it, tokens that were made for others would pass")
	switch {
	case s.JWKSURL == "" && (s.JWTIssuer != "" || s.JWTAudience != "" || len(s.StaffSubjects) > 0):
		return nil, app.SettingError("JWKS_URL", errors.New("it is not set, and the issuer, audience and staff subjects apply to its tokens alone"))
	case s.JWKSURL == "":
		return nil, nil
	case s.JWTIssuer == "":
		return nil, app.SettingError("JWT_ISSUER", missing)
	case s.JWTAudience == "":
		return nil, app.SettingError("JWT_AUDIENCE", missing)
	}
	staff := make([]string, len(s.StaffSubjects))
	for i, subject := range s.StaffSubjects {
		staff[i] = strings.TrimSpace(subject)
	}
	provider, err := auth.NewProvider(ctx, s.JWKSURL, s.JWTIssuer, s.JWTAudience, staff)
	return provider, app.SettingError("JWKS_URL", err)
}
