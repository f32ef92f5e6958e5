/* Draws a frame with Cairo. */
#include "scene.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The same as in window.css. */
enum { ENERGY_COLOUR = 0xffb454, CENTRE_COLOUR = 0xff7a9c, BOUNDS_COLOUR = 0x5ccfe6 };

void scene_show(scene *view, uint32_t *picture, const smoke_figures *figures) {
    free(view->picture);
    view->picture = picture;
    view->figures = *figures;
    view->energies[view->frames++ % SCENE_HISTORY] = figures->energy;
}

void scene_clear(scene *view) {
    free(view->picture);
    *view = (scene){0};
}

static void set_colour(cairo_t *pen, uint32_t colour, double alpha) {
    cairo_set_source_rgba(pen, (colour >> 16) / 255.0, (colour >> 8 & 255) / 255.0,
                          (colour & 255) / 255.0, alpha);
}

/* The picture's pixel at a place in the simulation. */
static double across(double x) {
    return SMOKE_WIDTH / 2.0 + x * SMOKE_HEIGHT;
}

static double down(double y) {
    return (1 - y) * SMOKE_HEIGHT;
}

/* The surface is a copy, since GTK replays the drawing later, when the picture may be gone. */
static void draw_smoke(cairo_t *pen, const uint32_t *picture) {
    cairo_surface_t *surface =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, SMOKE_WIDTH, SMOKE_HEIGHT);
    unsigned char *pixels = cairo_image_surface_get_data(surface);
    if (pixels) {
        memcpy(pixels, picture, SMOKE_PIXELS * sizeof *picture);
        cairo_surface_mark_dirty(surface);
        cairo_set_source_surface(pen, surface, 0, 0);
        cairo_pattern_set_filter(cairo_get_source(pen), CAIRO_FILTER_BILINEAR);
        cairo_paint(pen);
    }
    cairo_surface_destroy(surface);
}

static void draw_incense(cairo_t *pen) {
    const double x = across(0), y = down(SMOKE_SOURCE);
    set_colour(pen, 0x4a3428, 1);
    cairo_rectangle(pen, x - 3, y, 6, SMOKE_HEIGHT - y);
    cairo_fill(pen);
    cairo_pattern_t *glow = cairo_pattern_create_radial(x, y + 2, 1, x, y + 2, 16);
    cairo_pattern_add_color_stop_rgba(glow, 0, 1, 0.85, 0.5, 1);
    cairo_pattern_add_color_stop_rgba(glow, 0.25, 1, 0.35, 0.05, 0.6);
    cairo_pattern_add_color_stop_rgba(glow, 1, 0.8, 0.1, 0, 0);
    cairo_set_source(pen, glow);
    cairo_arc(pen, x, y + 2, 16, 0, 2 * M_PI);
    cairo_fill(pen);
    cairo_pattern_destroy(glow);
}

static void draw_bounds(cairo_t *pen, const smoke_figures *figures) {
    const double left = across(figures->low[0]), top = down(figures->high[1]);
    set_colour(pen, BOUNDS_COLOUR, 0.5);
    cairo_rectangle(pen, left, top, across(figures->high[0]) - left, down(figures->low[1]) - top);
    cairo_stroke(pen);
}

static void draw_centre(cairo_t *pen, const smoke_figures *figures) {
    const double x = across(figures->centre[0]), y = down(figures->centre[1]);
    cairo_arc(pen, x, y, 6, 0, 2 * M_PI);
    cairo_move_to(pen, x - 11, y);
    cairo_line_to(pen, x + 11, y);
    cairo_move_to(pen, x, y - 11);
    cairo_line_to(pen, x, y + 11);
    set_colour(pen, CENTRE_COLOUR, 1);
    cairo_stroke(pen);
}

/* The last few seconds, from 0 to their peak, with the newest on the right. */
static void draw_energy(cairo_t *pen, const scene *view) {
    const double right = 150, base = SMOKE_HEIGHT - 12, width = 138, height = 34;
    double peak = 0;
    for (int i = 0; i < SCENE_HISTORY; i++) peak = fmax(peak, view->energies[i]);
    if (peak == 0) return;
    double x = right;
    for (uint64_t age = 0; age < SCENE_HISTORY && age < view->frames; age += 4) {
        x = right - width * (double)age / SCENE_HISTORY;
        const double energy = view->energies[(view->frames - 1 - age) % SCENE_HISTORY];
        cairo_line_to(pen, x, base - height * energy / peak);
    }
    set_colour(pen, ENERGY_COLOUR, 1);
    cairo_stroke_preserve(pen);
    cairo_line_to(pen, x, base);
    cairo_line_to(pen, right, base);
    set_colour(pen, ENERGY_COLOUR, 0.15);
    cairo_fill(pen);
    set_colour(pen, ENERGY_COLOUR, 1);
    cairo_set_font_size(pen, 11);
    cairo_move_to(pen, right + 6, base);
    cairo_show_text(pen, "Energy");
}

void scene_draw(const scene *view, cairo_t *pen, int width, int height) {
    const double scale = fmin((double)width / SMOKE_WIDTH, (double)height / SMOKE_HEIGHT);
    if (!view->picture || scale <= 0) return;
    cairo_translate(pen, floor((width - scale * SMOKE_WIDTH) / 2), height - scale * SMOKE_HEIGHT);
    cairo_scale(pen, scale, scale);
    cairo_set_line_width(pen, 1.2);
    draw_smoke(pen, view->picture);
    draw_incense(pen);
    draw_bounds(pen, &view->figures);
    draw_centre(pen, &view->figures);
    draw_energy(pen, view);
}
