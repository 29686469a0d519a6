/* A row for each device: its state, its gauges, and a graph of one figure. */
#include <ctype.h>
#include <string.h>

#include "dashboard/view.h"
#include "os/text.h"

enum cell {
    CELL_ID,
    CELL_NAME,
    CELL_STATE,
    CELL_LOAD,
    CELL_MEMORY,
    CELL_POWER,
    CELL_TEMPERATURE,
    CELL_CLOCK,
    CELL_SENT,
    CELL_RECEIVED,
    CELL_COUNT
};

/* A cell is there from a width of the screen on. The graph gets what is left. */
static const struct {
    const char *heading;
    int width; /* Of the first, the least. */
    int from;
    unsigned style;
    int growth; /* On a wide screen, for its limit and a longer bar. */
} cells[CELL_COUNT] = {
    [CELL_ID] = { "ID", 4 },
    [CELL_NAME] = { "NAME", 14, 100 },
    [CELL_STATE] = { "STATE", 7 },
    [CELL_LOAD] = { "LOAD", 10, .growth = 4 },
    [CELL_MEMORY] = { "MEMORY", 14, .growth = 8 },
    [CELL_POWER] = { "POWER", 12, .growth = 8 },
    [CELL_TEMPERATURE] = { "TEMP", 5, 60, STYLE_RIGHT },
    [CELL_CLOCK] = { "CLOCK", 8, 72, STYLE_RIGHT },
    [CELL_SENT] = { "LINKS OUT", 9, 120, STYLE_RIGHT },
    [CELL_RECEIVED] = { "LINKS IN", 9, 120, STYLE_RIGHT },
};

enum {
    WIDEST_ID = 14,
    AIRY_SCREEN = 132,
    WIDE_SCREEN = 160,
    BAR = 5,
    WIDE_BAR = 8,
    RATE_WIDTH = sizeof("out 12.5 GB/s") - 1,
};

struct line {
    struct box cells[CELL_COUNT];
    struct box graph;
    bool is_wide;
};

static struct line cut_line(struct box box, int id_width)
{
    int screen_width = box.width;
    struct line line = { .is_wide = screen_width >= WIDE_SCREEN };

    for (enum cell cell = 0; cell < CELL_COUNT; cell++) {
        int width = MAX(cells[cell].width, cell == CELL_ID ? id_width : 0) +
                    (line.is_wide ? cells[cell].growth : 0);

        /* Half a number would be a wrong one. */
        if (screen_width < cells[cell].from || box.width < width)
            continue;
        line.cells[cell] = box_take_left(&box, width);
        if (screen_width >= AIRY_SCREEN)
            box_take_left(&box, 0);
    }
    line.graph = box;
    return line;
}

static void draw_gauge(struct box box, int bar, unsigned style, const struct trail *trail,
                       const char *text)
{
    paint_gauge(box_take_left(&box, bar), style, trail_get_latest(trail) / trail->limit);
    paint_text(box, STYLE_RIGHT, text);
}

static void draw_gpu(const struct device_row *row, const struct line *line)
{
    const struct box *boxes = line->cells;
    const struct trail *trails = row->trails;
    int bar = line->is_wide ? WIDE_BAR : BAR;

    draw_gauge(boxes[CELL_LOAD], bar, COLOR_GOOD, &trails[FIGURE_LOAD], row->overview.load.text);
    draw_gauge(boxes[CELL_MEMORY], bar, STYLE_ACCENT, &trails[FIGURE_MEMORY],
               row_describe(row, FIGURE_MEMORY, line->is_wide).text);
    draw_gauge(boxes[CELL_POWER], bar, row->overview.state_color, &trails[FIGURE_POWER],
               row_describe(row, FIGURE_POWER, line->is_wide).text);
    paint_text(boxes[CELL_TEMPERATURE], STYLE_RIGHT, row->overview.temperature.text);
    paint_text(boxes[CELL_CLOCK], STYLE_RIGHT, row->overview.clock.text);
    paint_text(boxes[CELL_SENT], STYLE_RIGHT, row_describe(row, FIGURE_SENT, false).text);
    paint_text(boxes[CELL_RECEIVED], STYLE_RIGHT, row_describe(row, FIGURE_RECEIVED, false).text);
}

/* Its two gauges go where a GPU's cells are, and so say what they are. */
static void draw_nic(const struct device_row *row, const struct line *line)
{
    struct box box = line->cells[CELL_LOAD];

    box.width = line->graph.left - box.left;

    int width = box.width / 2 - 2;

    for (enum figure figure = FIGURE_SENT; width > RATE_WIDTH && figure < FIGURE_COUNT; figure++) {
        struct box part = box_take_left(&box, width);

        paint_word(&part, COLOR_FAINT, figure == FIGURE_SENT ? "out" : " in");
        draw_gauge(part, width - RATE_WIDTH - 1, STYLE_ACCENT, &row->trails[figure],
                   row_describe(row, figure, false).text);
        box_take_left(&box, 0);
    }
}

static void draw_row(const struct view *view, int index, const struct line *line)
{
    const struct device_row *row = view->node.rows[index];
    bool is_nic = row->device->kind == GPUGAUGE_DEVICE_NIC;
    enum figure graphed = is_nic && view->graphed < FIGURE_SENT ? FIGURE_SENT : view->graphed;
    const struct trail *trail = &row->trails[graphed];

    paint_text(line->cells[CELL_ID], view_style_row(view, PANE_DEVICES, index), row->device->id);
    paint_text(line->cells[CELL_NAME], COLOR_NONE, human_product(row->device).text);
    paint_text(line->cells[CELL_STATE], row->overview.state_color, row->overview.state.text);
    (is_nic ? draw_nic : draw_gpu)(row, line);
    paint_graph(line->graph, is_nic ? STYLE_ACCENT : row->overview.state_color, trail->values,
                HISTORY_LENGTH, trail_get_top(trail, line->graph.width));
}

static void draw_headings(const struct view *view, struct line line)
{
    char text[32];

    for (enum cell cell = 0; cell < CELL_COUNT; cell++)
        paint_text(line.cells[cell], COLOR_STRONG | cells[cell].style, cells[cell].heading);
    text_copy(text, sizeof(text), figure_get_name(view->graphed));
    for (char *letter = text; *letter; letter++)
        *letter = (char)toupper(*letter);
    paint_text(line.graph, COLOR_STRONG, text);
}

void view_draw_devices(struct view *view, struct box box)
{
    struct scroller *scroller = &view->scrollers[PANE_DEVICES];
    int id_width = 0;

    for (size_t i = 0; i < view->node.count; i++)
        id_width = MAX(id_width, (int)strnlen(view->node.rows[i]->device->id, WIDEST_ID));

    struct line headings = cut_line(box_take_top(&box, 1), id_width);

    scroller_settle(scroller, view->node.count, box.height, &headings.graph);
    draw_headings(view, headings);
    for (int i = scroller->first; i < (int)view->node.count && box.height > 0; i++) {
        struct line line = cut_line(box_take_top(&box, 1), id_width);

        draw_row(view, i, &line);
    }
}
