// The ranking units that a project has used, against its allowance.

import { get } from "../api/http";
import { useResource } from "../api/resource";
import type { RankingSettings, RankingUsage } from "../api/types";
import { formatCount, t } from "../language";
import { formatDay } from "../language/formats";
import { api } from "../shell/router";
import { Section } from "../widgets/Page";
import { Loaded } from "../widgets/States";

export function Units({ project, period }: { project: string; period: RankingSettings["usage"] }) {
  const usage = useResource(project, () => get<RankingUsage>(api(`${project}/ranking-usage`)));
  const { used_units: used, free_units: free, period_start: start, period_end: end } = period;
  return (
    <Section
      title={t("Ranking units")}
      about={t("A unit is 100 reranked records. Passing the allowance fails nothing.")}
    >
      <div class="allowance">
        <p>
          <strong>{formatCount(used)}</strong> {t("of {free} free units used", { free })}
        </p>
        <p class="hint">
          {start && end
            ? `${formatDay(start)} – ${formatDay(end)}`
            : t("The 30 days start with the first reranked search.")}
        </p>
        <meter
          aria-label={t("Ranking units")}
          value={used}
          max={free}
          high={free * 0.9}
          optimum={0}
        />
      </div>
      {period.overage_units > 0 && (
        <p>
          {t("Over the allowance: {units} units, at a cost of {cost}.", {
            units: period.overage_units,
            cost: period.overage_cost,
          })}
        </p>
      )}
      <Loaded from={usage}>{({ days }) => <Chart days={days} />}</Loaded>
    </Section>
  );
}

function Chart({ days }: { days: RankingUsage["days"] }) {
  const most = Math.max(0, ...days.map((day) => day.used_units));
  const ticks = [days[0], days[Math.floor(days.length / 2)], days.at(-1)];
  return (
    <figure class="chart">
      <figcaption class="hint">{t("Units by day. The highest: {most}.", { most })}</figcaption>
      <svg viewBox={`0 0 ${days.length} 1`} preserveAspectRatio="none" role="img">
        <title>{t("Ranking units by day")}</title>
        {days.map(({ date, used_units: used }, index) => {
          const height = used / (most || 1);
          return (
            <g key={date} transform={`translate(${index + 0.12})`}>
              <title>{`${formatDay(date)}: ${formatCount(used)}`}</title>
              <rect class="track" width={0.76} height={1} />
              <rect width={0.76} y={1 - height} height={height} />
            </g>
          );
        })}
      </svg>
      <p class="hint ticks">
        {ticks.map((day) => day && <span key={day.date}>{formatDay(day.date)}</span>)}
      </p>
    </figure>
  );
}
