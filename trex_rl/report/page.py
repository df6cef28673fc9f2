def render_page(*a):
    return ""
