import type { ButtonHTMLAttributes, VNode } from 'preact';
import { isDown } from '../data/feed.ts';
import { isOperator } from '../data/session.ts';
import { Icon, type IconName } from './icon.tsx';

type Props = Omit<ButtonHTMLAttributes<HTMLButtonElement>, 'icon'> & {
  icon?: IconName;
  look?: 'primary' | 'danger' | 'quiet';
};

export function Button({ icon, look, children, ...rest }: Props): VNode {
  return (
    <button type="button" class={`button ${look ?? ''}`} {...rest}>
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export function IconButton({ icon, label, onClick }: { icon: IconName; label: string; onClick(): void }): VNode {
  return <Button icon={icon} look="quiet" aria-label={label} title={label} onClick={onClick} />;
}

/** A button that changes something. It is hidden from viewers, and disabled while the controller is unreachable. */
export function Control({ disabled, ...rest }: Props): VNode | null {
  return isOperator.value ? <Button {...rest} disabled={disabled || isDown.value} /> : null;
}
