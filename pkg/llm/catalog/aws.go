package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

const awsKeyIDEnv = "AWS_ACCESS_KEY_ID"

// signWithAWSKeys makes s sign its requests with the keys that a role leaves in the
// environment. No profile is read, and no metadata service asked.
func (c Catalog) signWithAWSKeys(s *server) error {
	keys := aws.Credentials{
		AccessKeyID:     c.getenv(awsKeyIDEnv),
		SecretAccessKey: c.getenv("AWS_SECRET_ACCESS_KEY"),
		SessionToken:    c.getenv("AWS_SESSION_TOKEN"),
	}
	if keys.SecretAccessKey == "" {
		return errors.New(awsKeyIDEnv + " is set without its secret; set AWS_SECRET_ACCESS_KEY")
	}
	if hasControl(keys.AccessKeyID + keys.SessionToken) {
		return errors.New(awsKeyIDEnv + " or AWS_SESSION_TOKEN has a line break or another control character inside it; " +
			"set each to its value alone")
	}
	scope, err := c.awsScope(s)
	if err != nil {
		return err
	}
	if keys.SessionToken != "" { // as a header of the endpoint, it is masked in errors
		s.endpoint.Header.Set("X-Amz-Security-Token", keys.SessionToken)
	}
	signer := v4.NewSigner()
	s.endpoint.Sign = func(request *http.Request) error {
		hash, err := hashOfBody(request)
		if err != nil {
			return err
		}
		return signer.SignHTTP(request.Context(), keys, request, hash, scope.service, scope.region, time.Now())
	}
	return nil
}

// A signingScope is the service and the region in which a signature is valid.
type signingScope struct{ service, region string }

// awsScope reads the scope from one of AWS's hosts. At any other, it is that of the model's usual host.
func (c Catalog) awsScope(s *server) (signingScope, error) {
	services := map[string]string{
		"bedrock-runtime":      "bedrock",
		"bedrock-runtime-fips": "bedrock",
		"bedrock-mantle":       "bedrock-mantle",
	}
	labels := strings.Split(s.host, ".")
	for i, label := range labels[:len(labels)-1] {
		if service, ok := services[label]; ok {
			return signingScope{service, labels[i+1]}, nil
		}
	}
	region, err := c.awsRegion()
	if isOnRuntime(s.model) {
		return signingScope{"bedrock", region}, err
	}
	return signingScope{"bedrock-mantle", region}, err
}

func (c Catalog) awsRegion() (string, error) {
	return c.cloudID("a region", "AWS_REGION", "AWS_DEFAULT_REGION")
}

func hashOfBody(request *http.Request) (string, error) {
	hash := sha256.New()
	if request.GetBody != nil {
		body, err := request.GetBody()
		if err != nil {
			return "", err
		}
		defer body.Close()
		if _, err := io.Copy(hash, body); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
