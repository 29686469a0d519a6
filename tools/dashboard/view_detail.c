/* The selected device at length: why it is throttled, and a graph of each figure that it has. */
#include <math.h>
#include <string.h>

#include "dashboard/view.h"
#include "os/text.h"

enum { NARROWEST_GRAPH = 18, SHORTEST_GRAPH = 4 /* With its label. */ };

static void draw_title(const struct device_row *row, struct box *box, bool has_rate_graphs)
{
    char text[256];

    paint_word(box, COLOR_STRONG, row->device->id);
    paint_word(box, COLOR_NONE, human_product(row->device).text);
    if (row->state)
        paint_word(box, row->overview.state_color, row->overview.state.text);
    if (*row->causes) {
        text_format(text, sizeof(text), " throttled: %s", row->causes);
        paint_word(box, row->overview.state_color, text);
    }
    if (!has_rate_graphs && row->trails[FIGURE_SENT].has_had_value) {
        text_format(text, sizeof(text), " links: out %s, in %s",
                    row_describe(row, FIGURE_SENT, false).text,
                    row_describe(row, FIGURE_RECEIVED, false).text);
        paint_word(box, COLOR_NONE, text);
    }
}

static void draw_if_room(struct box box, const char *what, struct label value)
{
    char text[128];

    text_format(text, sizeof(text), "%s %s", what, value.text);
    if ((int)strlen(text) <= box.width)
        paint_text(box, COLOR_FAINT | STYLE_RIGHT, text);
}

static void draw_graph(const struct device_row *row, enum figure figure, struct box box)
{
    const struct trail *trail = &row->trails[figure];
    struct box label = box_take_top(&box, 1);
    double top = trail_get_top(trail, box.width);

    paint_word(&label, COLOR_FAINT, figure_get_name(figure));
    paint_word(&label, COLOR_NONE, row_describe(row, figure, true).text);
    if (isnan(trail->limit))
        draw_if_room(label, "peak", figure_describe(figure, top));
    paint_graph(box, figure <= FIGURE_POWER ? COLOR_GOOD : STYLE_ACCENT, trail->values,
                HISTORY_LENGTH, top);
}

void view_draw_detail(const struct view *view, const struct device_row *row, struct box box)
{
    struct box title = box_take_top(&box, 1);
    enum figure figures[FIGURE_COUNT];
    int count = 0;

    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        if (row->trails[figure].has_had_value)
            figures[count++] = figure;
    }

    int tiers = count > 3 && box.height >= 2 * SHORTEST_GRAPH ? 2 : 1;
    int across = MAX(MIN((count + tiers - 1) / tiers, (box.width + 2) / (NARROWEST_GRAPH + 2)), 1);
    int width = (box.width + 2) / across - 2;
    int64_t span_ns = MIN(width, HISTORY_LENGTH) * view->interval_ns;

    count = MIN(count, tiers * across);
    draw_title(row, &title, count > 0 && figures[count - 1] == FIGURE_RECEIVED);
    draw_if_room(title, "last", human_value(UNIT_SECONDS, (double)span_ns * 1e-9));
    for (int i = 0; i < count; tiers--) {
        struct box tier = box_take_top(&box, box.height / MAX(tiers, 1));

        for (int end = MIN(i + across, count); i < end; i++) {
            draw_graph(row, figures[i], box_take_left(&tier, width));
            box_take_left(&tier, 0);
        }
    }
}
