import "@mantine/charts/styles.css";

import { AreaChart, type AreaChartSeries } from "@mantine/charts";
import { Box, Text } from "@mantine/core";
import type { Schemas } from "../api/client";

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

type Props = {
  title: string;
  figure: string;
  note?: string;
  minutes: Schemas["QueueMinute"][];
  series: AreaChartSeries[];
  format?: (value: number) => string;
};

/** A figure, over a small chart of its minutes. */
export function MinuteChart({ title, figure, note, minutes, series, format }: Props) {
  return (
    <Box miw={0}>
      <Text size="xs" fw={600} c="dimmed">
        {title}
      </Text>
      <Text fz={22} fw={650}>
        {figure}{" "}
        <Text span size="xs" c="dimmed">
          {note}
        </Text>
      </Text>
      <AreaChart
        h={88}
        data={minutes.map((minute) => ({ ...minute, at: CLOCK.format(new Date(minute.at)) }))}
        dataKey="at"
        series={series}
        valueFormatter={format}
        curveType="linear"
        withDots={false}
        withYAxis={false}
        gridAxis="none"
        strokeWidth={1.5}
        xAxisProps={{ interval: "preserveStartEnd", minTickGap: 90 }}
      />
    </Box>
  );
}
