// The frame of a view, and its parts.
import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { capitalised } from '../wording.ts';
import { Icon, type IconName } from './icon.tsx';
import { Mark, type Tone } from './state.tsx';

interface Children {
  children?: ComponentChildren;
}

export interface Crumb {
  text: string;
  link: string;
}

interface PageProps extends Children {
  title: string;
  /** The views above this one. */
  trail?: Crumb[];
  badge?: ComponentChildren;
  /** Short facts under the title. Empty facts are left out. */
  facts?: ComponentChildren[];
  controls?: ComponentChildren;
}

export function Page({ title, trail = [], badge, facts = [], controls, children }: PageProps): VNode {
  const full = [title, ...trail.slice(1, 2).map(({ text }) => text), 'billet'].join(' · ');
  useEffect(() => {
    document.title = full;
  }, [full]);
  return (
    <>
      <header class="page-head">
        {trail.length > 0 && (
          <nav class="trail" aria-label="Breadcrumb">
            {trail.map(({ text, link }) => (
              <a key={link} href={link}>
                {text}
              </a>
            ))}
          </nav>
        )}
        <div class="page-title">
          <h1>{title}</h1>
          {badge}
        </div>
        <p class="facts">{facts.map((fact, index) => fact && <span key={index}>{fact}</span>)}</p>
        <div class="controls">{controls}</div>
      </header>
      {children}
    </>
  );
}

interface SectionProps extends Children {
  title: string;
  note?: ComponentChildren;
  tools?: ComponentChildren;
}

export function Section({ title, note, tools, children }: SectionProps): VNode {
  return (
    <section class="section" aria-label={title}>
      <div class="section-head">
        <h2>{title}</h2>
        <span class="note">{note}</span>
        {tools}
      </div>
      {children}
    </section>
  );
}

export function Empty({ icon, title, children }: Children & { icon?: IconName; title: string }): VNode {
  return (
    <div class="empty">
      {icon && <Icon name={icon} />}
      <p class="empty-title">{title}</p>
      {children}
    </div>
  );
}

export function Notice({ tone, children, tools }: Children & { tone: Tone; tools?: ComponentChildren }): VNode {
  return (
    <div class={`notice ${tone}`}>
      <Mark tone={tone} />
      <div class="notice-text">{children}</div>
      {tools}
    </div>
  );
}

export function Failure({ error }: { error: string | undefined }): VNode | null {
  return error ? (
    <div role="alert">
      <Notice tone="bad">{capitalised(error)}</Notice>
    </div>
  ) : null;
}

/** The placeholder for data that has not loaded: an error, or "Loading…". */
export function Awaited({ error }: { error: string | undefined }): VNode {
  return error ? <Failure error={error} /> : <p class="loading">Loading…</p>;
}

/** A list of names and values. Names with no value are left out. */
export function Details({ of }: { of: Record<string, ComponentChildren> }): VNode {
  const rows = Object.entries(of).filter(([, value]) => value || value === 0);
  return (
    <dl class="card details">
      {rows.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
