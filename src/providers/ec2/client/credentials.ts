// AWS's standard credential chain, over the variables that a command forwarded. The SDK's own chain would read the
// controller's.

import { fromHttp } from '@aws-sdk/credential-provider-http';
import { fromIni } from '@aws-sdk/credential-provider-ini';
import { fromTokenFile } from '@aws-sdk/credential-provider-web-identity';
import { parseKnownFiles } from '@smithy/core/config';
import { fromInstanceMetadata } from '@smithy/credential-provider-imds';
import { BilletError, messageOf } from '../../../model/errors.ts';
import type { Credentials } from '../../../model/machines/credentials.ts';
import { CALL_TIMEOUT_MS } from '../../common/cloud/waiting.ts';
import { transportFor } from './transport.ts';

export interface Keys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiration?: Date;
}

/**
 * Keys are renewed this long before they expire. It is longer than any step, which keeps the keys that it began with.
 */
const RENEW_BEFORE_MS = 720_000;

/** The temporary keys that were fetched, by the variables that led to them. */
const temporary = new Map<string, Keys>();

function filesIn(variables: Credentials): { filepath?: string; configFilepath?: string; ignoreCache: true } {
  return {
    filepath: variables.AWS_SHARED_CREDENTIALS_FILE,
    configFilepath: variables.AWS_CONFIG_FILE,
    ignoreCache: true,
  };
}

export async function findRegion(variables: Credentials): Promise<string> {
  const { AWS_REGION, AWS_DEFAULT_REGION, AWS_PROFILE = 'default' } = variables;
  const region = AWS_REGION ?? AWS_DEFAULT_REGION ?? (await parseKnownFiles(filesIn(variables)))[AWS_PROFILE]?.region;
  if (!region) throw new BilletError('invalid', 'cannot use EC2: no region is given; write ec2:REGION');
  return region;
}

export async function findKeys(variables: Credentials, region: string): Promise<Keys> {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = variables;
  if (accessKeyId && secretAccessKey)
    return { accessKeyId, secretAccessKey, sessionToken: variables.AWS_SESSION_TOKEN };
  if (accessKeyId || secretAccessKey)
    throw new BilletError(
      'invalid',
      'cannot use AWS: set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither',
    );

  const source = JSON.stringify(variables);
  const known = temporary.get(source);
  if (known && Number(known.expiration) - Date.now() > RENEW_BEFORE_MS) return known;
  for (const link of chain(variables, region)) {
    try {
      const keys = await link();
      if (keys.expiration) temporary.set(source, keys);
      return keys;
    } catch (error) {
      const { tryNextLink } = error as { tryNextLink?: boolean };
      // A profile that was named and does not work must not fall back on another identity.
      if (tryNextLink && !variables.AWS_PROFILE) continue;
      // The message is cut at its first quote, since what follows may be a credential helper's output, with keys in it.
      const why = messageOf(error).split(/["\n]/)[0];
      throw new BilletError('invalid', `cannot get credentials for AWS: ${why}`);
    }
  }
  const advice = 'set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, and run the command again';
  throw new BilletError('invalid', `cannot find credentials for AWS; ${advice}`);
}

function chain(variables: Credentials, region: string): (() => Promise<Keys>)[] {
  const { endpoint, requestHandler } = transportFor('STS', region, variables);
  const clientConfig = {
    region,
    endpoint,
    requestHandler: { ...requestHandler, requestTimeout: CALL_TIMEOUT_MS, throwOnRequestTimeout: true },
  };
  const profile = fromIni({ profile: variables.AWS_PROFILE, ...filesIn(variables), clientConfig });
  const webIdentity = fromTokenFile({
    webIdentityTokenFile: variables.AWS_WEB_IDENTITY_TOKEN_FILE,
    roleArn: variables.AWS_ROLE_ARN,
    roleSessionName: variables.AWS_ROLE_SESSION_NAME,
    clientConfig,
  });
  const container = {
    awsContainerCredentialsFullUri: variables.AWS_CONTAINER_CREDENTIALS_FULL_URI,
    awsContainerCredentialsRelativeUri: variables.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI,
    awsContainerAuthorizationToken: variables.AWS_CONTAINER_AUTHORIZATION_TOKEN,
    awsContainerAuthorizationTokenFile: variables.AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE,
  };
  if (container.awsContainerCredentialsFullUri ?? container.awsContainerCredentialsRelativeUri)
    return [profile, webIdentity, () => fromHttp(container)()];
  const { AWS_EC2_METADATA_DISABLED: disabled = 'false' } = variables;
  return disabled === 'false' ? [profile, webIdentity, fromInstanceMetadata()] : [profile, webIdentity];
}
