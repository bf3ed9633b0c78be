import { describe } from 'vitest';
import { connectEc2 } from './ec2.ts';
import { faultMatrix } from './matrix.ts';
import { useMoto } from './moto.ts';

const moto = useMoto();

const STEPS = {
  provisioning: {
    changes: [
      'ImportKeyPair',
      'CreateSecurityGroup',
      'AuthorizeSecurityGroupIngress#2',
      'CreateSecurityGroup#2',
      'RunInstances#2',
    ],
    reads: [
      'GetCallerIdentity',
      'DescribeSubnets',
      'DescribeInstanceTypes',
      'DescribeInstanceTypeOfferings',
      'DescribeImages',
      'DescribeKeyPairs',
      'DescribeSecurityGroups',
      'DescribeInstances',
    ],
  },
  releasing: {
    changes: ['TerminateInstances', 'DeleteSecurityGroup', 'DeleteSecurityGroup#2', 'DeleteKeyPair'],
    reads: ['DescribeSecurityGroups', 'DescribeInstances', 'DescribeVolumes', 'DescribeKeyPairs'],
  },
};

describe('no machine is leaked', () => {
  let count = 0;
  faultMatrix({
    ...STEPS,
    machines: moto.machines,
    things: moto.things,
    async connect() {
      const connection = await connectEc2(moto);
      connection.ec2.refusesSpentTokens = count++ % 3 === 0;
      return { ...connection, isWaiting: () => connection.ec2.isWaiting };
    },
  });
});
